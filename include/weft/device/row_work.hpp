// What a fusion's row kernel is made of. A team of threads has one row, the reduced axes of one
// output, and each thread has `Slots` vectors of it at a time: a chunk.
#pragma once

#include "weft/device/collectives.hpp"
#include "weft/device/pending_load.hpp"
#include "weft/device/reduce/item.hpp"

namespace weft::detail {

template <int Vector, int Slots, int Team, int WaveSize, int Rank, bool OuterAxes, class Policies>
class RowWork {
 public:
  /// Of the header it reads the items, the vectors' count, the ranks and the dependence.
  using Arguments = ReduceArguments<Policies::size, Rank>;
  template <int Operand>
  using Load = PendingLoad<At<Operand, Policies>, Vector>;

  static constexpr int vector = Vector;
  static constexpr int slots = Slots;

  WEFT_DEVICE explicit RowWork(const Arguments& arguments)
      : arguments_(arguments), rank_(thread_index() % Team) {
    const ReduceHeader& header = arguments.header;
    const u32 row = (block_index() * (block_threads() / Team)) + (thread_index() / Team);
    // A team past the last row has no steps, but still takes part in its wave's exchanges.
    const bool exists = row < header.teams.items;
    start_ = Position::at_kept_slot(arguments, exists ? row : 0);
    steps_ = exists ? header.vectors.count : 0;
    honour(header.dependence);
  }

  WEFT_DEVICE i64 count() const { return arguments_.header.reduced_count; }
  WEFT_DEVICE bool has(int slot) const { return step(slot) < steps_; }

  /// For a row that is longer than a chunk.
  WEFT_DEVICE void first_chunk() { chunk_ = 0; }
  WEFT_DEVICE bool next_chunk() {
    chunk_ += Slots * Team;
    return chunk_ < steps_;
  }

  template <int Operand>
  WEFT_DEVICE void start(Load<Operand>* loads) const {
    WEFT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) {
      if (has(slot)) {
        loads[slot].start(place<Operand>(slot));
      }
    }
  }

  template <int Operand, class T>
  WEFT_DEVICE Lanes<T, Vector> finish(const Load<Operand>* loads, int slot) const {
    return loads[slot].template finish<T>(place<Operand>(slot));
  }

  /// Of an input that is the same all along the row.
  template <int Operand, class T>
  WEFT_DEVICE T load_once() const {
    return OperandAccess<At<Operand, Policies>, 1, GlobalMemory>::template load<T, false>(
               start_.place(arguments_, Operand, false))
        .lane[0];
  }

  WEFT_DEVICE Lanes<i64, Vector> positions(int slot) const {
    return make_lanes<i64>(IndicesUpTo<Vector>{},
                           [&](int lane) { return i64{(step(slot) * Vector) + lane}; });
  }

  /// Every thread of the team gets the result.
  template <class Body>
  WEFT_DEVICE auto reduce(const Body& body, const typename Body::Total& share) const {
    using Total = typename Body::Total;
    const auto combine = [&](const Total& a, const Total& b) { return body.combine(a, b); };
    if constexpr (Team > WaveSize) {
      return weft::get<0>(body.finish(weft::block_reduce(share, combine, WaveSize), count()));
    } else {
      return weft::get<0>(body.finish(weft::wave_reduce(share, combine, WaveSize, Team), count()));
    }
  }

  template <int Operand, class T>
  WEFT_DEVICE void store(int slot, const Lanes<T, Vector>& values) const {
    OperandAccess<At<Operand, Policies>, Vector, GlobalMemory>::store(place<Operand>(slot), values);
  }

  template <int Operand, class T>
  WEFT_DEVICE void store_once(T value) const {
    if (rank_ == 0 && steps_ != 0) {
      OperandAccess<At<Operand, Policies>, 1, GlobalMemory>::store(
          start_.place(arguments_, Operand, true), Lanes<T, 1>{{value}});
    }
  }

 private:
  using Position = Cursor<Policies::size, Rank>;

  WEFT_DEVICE u32 step(int slot) const { return chunk_ + rank_ + (slot * Team); }

  template <int Operand>
  WEFT_DEVICE Place place(int slot) const {
    using Policy = At<Operand, Policies>;
    Position position = start_;
    if constexpr (OuterAxes) {
      position.enter(arguments_, 0, arguments_.header.reduced_rank, step(slot));
    } else if constexpr (Policy::accesses == flag_of(Access::vector)) {
      // With a known stride, each slot is a constant away from the first.
      constexpr u64 bytes = u64{Vector} * widest_element(Policy::dtypes);
      position.address[Operand] += ((chunk_ + rank_) * bytes) + (slot * (Team * bytes));
    } else {
      position.advance(step(slot) * Vector, arguments_.axes[0].byte_strides);
    }
    return position.place(arguments_, Operand, true);
  }

  const Arguments& arguments_;
  u32 rank_;
  Position start_;
  u32 steps_;
  u32 chunk_ = 0;
};

}  // namespace weft::detail
