// The first pass of a GPU reduction over the sets of a list. A block is one team: it finds its set,
// folds one part as ReduceKernel would, and leaves that part's total in the workspace.
#pragma once

#include "weft/device/lists/table.hpp"
#include "weft/device/reduce/kernel.hpp"

namespace weft::detail {

/// `Shape` has its vectors along the one reduced axis. The arguments take up to `Bytes`.
template <class Body, class Shape, class Policies, int Bytes>
class ListReduceKernel {
  using SetKernel = ReduceKernel<Body, Shape, Policies>;
  using Total = typename Body::Total;

 public:
  using Arguments = ListArguments<typename SetKernel::Arguments, Bytes>;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    constexpr int vector = Shape::vector;
    typename SetKernel::Arguments own = arguments.common;
    const TableEntry entry = enter_set(arguments, own);
    ReduceHeader& header = own.header;
    if (header.parts_to_combine != 0) {
      finish_set(arguments, entry, own, body);
      return;
    }
    const u32 vectors =
        fewest_vectors<vector>(entry.elements, header.peel_mask != 0 ? vector - 1 : 0);
    header.vectors.count = vectors;
    header.row_vector_elements = vectors * vector;
    header.singles.count = entry.elements - header.row_vector_elements;
    Cursor<Policies::size, Shape::rank> start;
    WEFT_UNROLL
    for (int i = 0; i < Policies::size; ++i) {
      start.address[i] = own.operands[i].payload[0];
      own.lane_strides[i] *= header.slot_spacing < vector ? vectors : 1;
    }

    honour(header.dependence);
    Lanes<Total, 1> share{{body.identity()}};
    SetKernel::fold({own, start, entry.block, thread_index()}, body, share);
    const Total total = reduce_neighbours(
        share.lane[0], [&](const Total& a, const Total& b) { return body.combine(a, b); },
        header.teams.size, thread_index(), header.teams.wave_size);
    if (thread_index() == 0) {
      store_value<GlobalMemory>(total, header.partials + (u64{block_index()} * padded_size<Total>));
    }
  }

  /// Runs the pass that the arguments ask for, as ReduceKernel's function of this name does.
  static WEFT_DEVICE void run_either_pass(const Arguments& arguments, const Body& body) {
    if (arguments.head.entries != 0) {
      run(arguments, body);
    } else {
      combine_partials<Body, Shape::rank, Policies>(arguments.common, body);
    }
  }

 private:
  /// Where each set has its own results, a block combines the parts of one. Its entry has two more
  /// words, for the first of those parts and for its elements, unless all entries have the same.
  static WEFT_DEVICE void finish_set(const Arguments& arguments, const TableEntry& entry,
                                     typename SetKernel::Arguments& own, const Body& body) {
    const u8* const word_of = arguments.head.word_of + Policies::size;
    ReduceHeader& header = own.header;
    header.teams.per_block = 0;
    header.parts_to_combine = entry.elements;
    header.partials +=
        word_of[0] != 0 ? arguments.table[entry.first_word + word_of[0]] * padded_size<Total> : 0;
    header.reduced_count = word_of[1] != 0
                               ? static_cast<i64>(arguments.table[entry.first_word + word_of[1]])
                               : header.reduced_count;
    combine_partials<Body, Shape::rank, Policies>(own, body);
  }
};

}  // namespace weft::detail
