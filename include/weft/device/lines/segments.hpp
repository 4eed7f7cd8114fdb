// Reduces ranges of a line that offsets on the device give.
//
// A small team takes each segment, and its whole wave helps with one that is too long for it. So
// that no wave has much to do, earlier passes leave the totals of nodes: aligned stretches of the
// line that lie within one segment. A long segment is then a few elements and nodes at each end.
// Where most segments are very short, a block loads those of all its threads through shared memory.
#pragma once

#include "weft/device/lines/inputs.hpp"
#include "weft/device/lines/integers.hpp"

namespace weft::detail {

/// With `IsSorted`, the segments are those of a sort's order, and not of the line itself. With
/// `IsWaveAcross`, each lane of a wave has an item of its own, so no totals are exchanged.
template <class Body, class Shape, class Policies, bool IsSorted = false, bool IsWaveAcross = false>
class SegmentKernel {
  using Position = LineCursor<Shape, Policies, SegmentHeader>;
  using Totals = Lanes<typename Body::Total, Shape::vector>;

  static constexpr int values = Policies::size;
  static constexpr int step_bytes = (Shape::vector * Shape::input_bytes) + (8 * Shape::selectors);
  /// The elements of a line that a thread loads before it waits.
  static constexpr int unroll = step_bytes <= 4 ? 8 : (step_bytes <= 32 ? 4 : 2);
  static constexpr int shared_slots =
      IsSorted || IsWaveAcross ? 0 : shared_segment_slots(Shape::vector, sizeof(Totals));
  static constexpr int node_piece_bytes = widest_piece<Totals>;
  /// A team calls for its wave where each of its threads would have more elements than this.
  static constexpr u64 longest_share = 64;
  static constexpr u64 longest_with_shared_loads = 256;

 public:
  using Arguments = typename Position::Arguments;
  /// A thread waits for several loads in turn, so many must be resident to keep memory busy.
  static constexpr int resident_blocks = sizeof(Totals) <= 32 && step_bytes <= 64 ? 4 : 1;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    honour(arguments.header.dependence);
    SegmentKernel(arguments, body).reduce();
  }

 private:
  struct Range {
    u64 begin;
    u64 end;
    /// The first of the unit's items.
    u32 item;
  };

  struct Described {
    OperandArgument operands[values + Shape::selectors];
  };

  WEFT_DEVICE SegmentKernel(const Arguments& arguments, const Body& body)
      : arguments_(arguments),
        header_(arguments.header),
        body_(body),
        lane_(thread_index() & (header_.wave_size - 1)),
        column_(IsWaveAcross ? lane_ : lane_ & ((1U << header_.side_shift) - 1)) {}

  WEFT_DEVICE Totals identity() const {
    return repeated<typename Body::Total, Shape::vector>(body_.identity());
  }
  WEFT_DEVICE u32 node_shift(u32 level) const { return header_.node_shift * (level + 1); }
  WEFT_DEVICE u64 offset(u64 index) const {
    return offset_at(header_.offsets, index, header_.length);
  }
  WEFT_DEVICE u64 key(u64 position) const {
    return word_at(header_.keys, position, header_.word_bytes);
  }

  WEFT_DEVICE u64 address_of_node(u32 level, u64 node, u32 item) const {
    for (u32 lower = 0; lower < level; ++lower) {
      node += header_.length >> node_shift(lower);
    }
    return header_.nodes + (((node * header_.items) + item) * padded_size<Totals>);
  }

  WEFT_DEVICE bool is_within_a_segment(const Range& range) const {
    if constexpr (IsSorted) {
      return key(range.begin) == key(range.end - 1);
    }
    const u64 next =
        first_past(header_.segments + 1, [&](u64 index) { return offset(index) > range.begin; });
    return next != 0 && next <= header_.segments && offset(next) >= range.end;
  }

  WEFT_DEVICE Described describe_operands() const {
    Described described;
    WEFT_UNROLL
    for (int operand = 0; operand < values + Shape::selectors; ++operand) {
      described.operands[operand] = arguments_.operands[operand];
    }
    return Shape::with_what_is_known(described);
  }

  static WEFT_DEVICE bool is_moved(const Described& described, int operand) {
    return Shape::selectors != 0 && described.operands[operand].selection >> max_selectors != 0;
  }

  /// Maps up to `Count` elements from `first` on, which lie `spacing` apart, and calls
  /// `take(i, total)` for each one that is before `end` and has its indices in range.
  template <int Count, class Take>
  WEFT_DEVICE void map_elements(const Position& start, u64 first, u64 end, u32 spacing,
                                Take take) const {
    const Described described = describe_operands();
    const u32 left = end - first < Count * spacing ? end - first : Count * spacing;
    u64 sorted[Count] = {};
    // Each pass over the elements finds their places again, since keeping them takes many
    // registers.
    const auto for_each_element = [&](auto visit) {
      Position at = along_line(arguments_, start, first);
      WEFT_UNROLL
      for (int i = 0; i < Count; ++i, at = along_line(arguments_, at, spacing)) {
        if (i * spacing < left) {
          visit(i, IsSorted ? along_axes(arguments_, start, sorted[i]) : at);
        }
      }
    };
    if constexpr (IsSorted) {
      for_each_element([&](int i, const Position& /*at*/) {
        sorted[i] = word_at(header_.order, first + (i * spacing), header_.word_bytes);
      });
    }
    [[maybe_unused]] Selection<Shape::selectors> selection[Count];
    MapInputs<Body, Policies, Shape::vector> loads[Count];
    for_each_element([&](int i, const Position& at) {
      if constexpr (Shape::selectors != 0) {
        selection[i].read(described.operands + values,
                          [&](int number) { return at.address[values + number]; });
      }
      loads[i].start(arguments_, at, [&](int operand) { return !is_moved(described, operand); });
    });
    u32 left_out = 0;
    if constexpr (Shape::selectors != 0) {
      for_each_element([&](int i, Position at) {
        selection[i].decide(described.operands + values);
        WEFT_UNROLL
        for (int operand = 0; operand < values; ++operand) {
          at.address[operand] += selection[i].shift(described.operands[operand]);
        }
        if (selection[i].keeps(described.operands[0])) {
          loads[i].start(arguments_, at, [&](int operand) { return is_moved(described, operand); });
        } else {
          left_out |= 1U << i;
        }
      });
    }
    for_each_element([&](int i, const Position& at) {
      if ((left_out >> i & 1) == 0) {
        take(i, loads[i].map(body_, arguments_, at));
      }
    });
  }

  /// The block asks the cache for the `length` elements from `first` on, but for the first `skip`.
  WEFT_DEVICE void prefetch(const Position& start, u64 first, u32 length, u32 skip) const {
    constexpr u32 in_sector = 8;
    const Described described = describe_operands();
    WEFT_NO_UNROLL
    for (u32 place = skip + (in_sector * thread_index()); place < length;
         place += in_sector * line_block_threads) {
      const Position at = along_line(arguments_, start, first + place);
      MapInputs<Body, Policies, 1>::prefetch(
          arguments_, at, [&](int operand) { return !is_moved(described, operand); });
      WEFT_UNROLL
      for (int selector = values; selector < values + Shape::selectors; ++selector) {
        if ((described.operands[selector].flags & selector_bytes) != 0) {
          prefetch_global(at.address[selector]);
        }
      }
    }
  }

  /// Returns the total of the thread's own range, unless that `is_long`. The block maps the
  /// elements of all its segments, a stretch at a time, and each thread then takes its own.
  WEFT_DEVICE Totals fold_with_shared_loads(const Range& own, bool is_long) const {
    constexpr u32 stretch = shared_slots * line_block_threads;
    constexpr int batch = unroll < shared_slots ? unroll : shared_slots;
    const u32 skipped = shared_memory() + (2 * sizeof(u64));
    // The gaps keep threads whose segments have even lengths in different banks.
    const auto cell = [&](u32 place) {
      return skipped + sizeof(u32) + ((place + (place / 32)) * padded_size<Totals>);
    };
    const u32 units_left = header_.units - (block_index() * line_block_threads);
    if (thread_index() == 0) {
      store_value<SharedMemory>(own.begin, shared_memory());
      store_value<SharedMemory>(0U, skipped);
    }
    if (thread_index() + 1 == (units_left < line_block_threads ? units_left : line_block_threads)) {
      store_value<SharedMemory>(own.end, shared_memory() + sizeof(u64));
    }
    block_barrier();
    const auto begin = load_value<SharedMemory, u64>(shared_memory());
    const auto end = load_value<SharedMemory, u64>(shared_memory() + sizeof(u64));
    const Position start = Position::at_kept_slot(arguments_, 0);
    Totals total = identity();
    WEFT_NO_UNROLL
    for (u64 first = begin, done = 1; first < end; ++done) {
      const u64 next = first + stretch;
      const u32 length = end < next ? end - first : stretch;
      prefetch(start, first, length, batch * line_block_threads);
      block_barrier();
      WEFT_NO_UNROLL
      for (u32 place = thread_index(); place < length; place += batch * line_block_threads) {
        auto mapped = repeated<Totals, batch>(identity());
        map_elements<batch>(start, first + place, first + length, line_block_threads,
                            [&](int i, const Totals& one) { mapped.lane[i] = one; });
        WEFT_UNROLL
        for (int i = 0; i < batch; ++i) {
          store_value<SharedMemory>(mapped.lane[i], cell(place + (i * line_block_threads)));
        }
      }
      // The block skips the stretches that lie within a long segment.
      if (is_long && own.begin <= next && next + stretch <= own.end) {
        add_shared(skipped, static_cast<u32>((own.end - next) / stretch));
      }
      block_barrier();
      if (!is_long && own.begin < next && first < own.end) {
        const u32 last = own.end < first + length ? own.end - first : length;
        for (u32 place = own.begin > first ? own.begin - first : 0; place < last; ++place) {
          total = combine_lanes(body_, total, load_value<SharedMemory, Totals>(cell(place)));
        }
      }
      first = begin + ((done + load_value<SharedMemory, u32>(skipped)) * stretch);
    }
    return total;
  }

  /// Returns one rank's share of a range, which takes the largest nodes under `levels` that fit.
  WEFT_DEVICE Totals fold(Range range, u32 levels, u32 rank, u32 ranks) const {
    Totals total = identity();
    const u32 item = range.item + column_;
    const Position start = Position::at_kept_slot(arguments_, item);
    WEFT_NO_UNROLL
    while (range.begin < range.end && item < header_.items) {
      const auto fits = [&](u32 level, u64 begin) {
        const u64 size = level < levels ? u64{1} << node_shift(level) : 0;
        return size != 0 && (begin & (size - 1)) == 0 && begin + size <= range.end;
      };
      u32 above = 0;
      u64 stop = range.end;
      if ((range.end - range.begin) >> header_.node_shift != 0) {
        while (above < levels && fits(above, range.begin)) {
          ++above;
        }
        const u64 larger =
            above < levels ? ((range.begin >> node_shift(above)) + 1) << node_shift(above) : 0;
        stop = fits(above, larger)
                   ? larger
                   : stop >> (header_.node_shift * above) << (header_.node_shift * above);
      }
      const u32 shift = header_.node_shift * above;
      if (above == 0) {
        WEFT_NO_UNROLL
        for (u64 first = range.begin + rank; first < stop; first += unroll * ranks) {
          map_elements<unroll>(start, first, stop, ranks, [&](int /*i*/, const Totals& one) {
            total = combine_lanes(body_, total, one);
          });
        }
      } else {
        const u64 first = address_of_node(above - 1, range.begin >> shift, item);
        const auto node = [&](u32 i) {
          return load_value<GlobalMemory, Totals, node_piece_bytes>(
              first + (u64{i} * header_.items * padded_size<Totals>));
        };
        const auto combine = [&](const Totals& a, const Totals& b) {
          return combine_lanes(body_, a, b);
        };
        total = fold_share<sizeof(Totals) <= 16 ? 4 : 2>(
            total, combine, node, rank, ranks, static_cast<u32>((stop - range.begin) >> shift));
      }
      range.begin = stop;
    }
    return total;
  }

  /// Returns the total of the unit's own range. All the lanes of a wave call this together.
  WEFT_DEVICE Totals total_of(const Range& own) const {
    if constexpr (IsWaveAcross) {
      return fold(own, header_.pass, 0, 1);
    }
    const u32 side = 1U << header_.side_shift;
    const u32 unit_lanes = side << header_.team_shift;
    const bool shares_loads = shared_slots != 0 && header_.shares_loads != 0;
    const bool is_long = unit_lanes < header_.wave_size &&
                         own.end - own.begin > (shares_loads ? longest_with_shared_loads
                                                             : longest_share << header_.team_shift);
    u64 waiting = ballot(is_long && (lane_ & (unit_lanes - 1)) == 0);
    Range range{own.begin, is_long ? own.begin : own.end, own.item};
    Totals result = identity();
    // Each unit first works for itself, and then the wave works for each one that is waiting.
    u32 lanes = unit_lanes;
    u32 served = lane_;
    const auto serve_next = [&] {
      served = count_bits(~waiting & (waiting - 1));
      waiting &= waiting - 1;
      range = shuffle_value(own, served);
      lanes = header_.wave_size;
    };
    if constexpr (shared_slots != 0) {
      if (shares_loads) {
        result = fold_with_shared_loads(own, is_long);
        if (waiting == 0) {
          return result;
        }
        serve_next();
      }
    }
    WEFT_NO_UNROLL
    for (;; serve_next()) {
      Totals total = fold(range, header_.pass, (lane_ & (lanes - 1)) >> header_.side_shift,
                          lanes >> header_.side_shift);
      WEFT_NO_UNROLL
      for (u32 step = side; step < lanes; step *= 2) {
        total = combine_lanes(body_, total, shuffle_value(total, lane_ ^ step));
      }
      result = (served ^ lane_) < unit_lanes ? total : result;
      if (waiting == 0) {
        return result;
      }
    }
  }

  WEFT_DEVICE void reduce() const {
    const u32 unit_shift = header_.side_shift + header_.team_shift;
    const u32 thread = (block_index() * line_block_threads) + thread_index();
    u32 farther = thread >> unit_shift;
    if (header_.spread != 0) {
      const u32 wave = thread >> count_bits(header_.wave_size - 1);
      farther = wave < header_.spread ? ((lane_ >> unit_shift) * header_.spread) + wave : ~0U;
    }
    const bool exists = farther < header_.units;
    const u32 nearer = header_.nearest.split(farther);
    const u64 number =
        header_.first_segment + (header_.are_segments_nearest != 0 ? nearer : farther);
    Range own{0, 0, (header_.are_segments_nearest != 0 ? farther : nearer) << header_.side_shift};
    const u32 item = own.item + column_;
    bool stores = exists && (lane_ & ((1U << unit_shift) - 1)) == column_ && item < header_.items;

    const bool is_node = header_.pass < header_.levels;
    if (exists && is_node) {
      own.begin = number << node_shift(header_.pass);
      own.end = own.begin + (u64{1} << node_shift(header_.pass));
      if ((IsSorted || header_.pass == 0) && !is_within_a_segment(own)) {
        own.end = own.begin;
      }
    } else if (exists) {
      offsets_around(header_.offsets, number, header_.length, own.begin, own.end);
    }
    // A sort's empty group is left alone, and nothing reads a node that is not within a group.
    stores = stores && (!IsSorted || own.end != own.begin);
    if (IsSorted && ballot(stores) == 0) {
      return;
    }
    Position at{};
    FinishInputs<Body, Policies, Shape::vector> loads;
    if (stores && !is_node) {
      at = along_line(arguments_, Position::at_kept_slot(arguments_, item),
                      IsSorted && header_.is_placed_by_key != 0 ? key(number) : number);
      loads.start(arguments_, at);
    }
    const Totals total = total_of(own);
    if (stores && is_node) {
      store_value<GlobalMemory, node_piece_bytes>(total,
                                                  address_of_node(header_.pass, number, item));
    } else if (stores) {
      loads.finish(body_, arguments_, at, total, [&](int /*lane*/) { return own.end - own.begin; });
    }
  }

  const Arguments& arguments_;
  const SegmentHeader& header_;
  const Body& body_;
  u32 lane_;
  /// Which of the unit's items the thread has.
  u32 column_;
};

}  // namespace weft::detail
