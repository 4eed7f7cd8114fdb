// A scan in one pass over memory, whose bits do not depend on timing.
//
// A wave scans its stretch of a tile by shuffles, and the waves of a team meet in shared memory. A
// line of several tiles needs the total of those before each one. So each tile publishes its own
// total, the last of every `team` tiles publishes theirs, and so on up a tree. A tile then combines
// its earlier siblings at each level. Blocks take their tiles from a counter as they start, so a
// block only ever waits for one that is running.
#pragma once

#include "weft/device/lines/inputs.hpp"

namespace weft::detail {

/// A thread's place among the threads that scan one tile.
template <class Body, int Count>
class ScanTeam {
 public:
  using Totals = Lanes<typename Body::Total, Count>;

  WEFT_DEVICE ScanTeam(const ScanHeader& header, const Body& body)
      : side(1U << header.side_shift),
        size(1U << header.team_shift),
        in_wave(side * size <= header.wave_size
                    ? size
                    : (side < header.wave_size ? header.wave_size >> header.side_shift : 1)),
        rank((thread_index() >> header.side_shift) & (size - 1)),
        body_(body),
        last_lane_(header.wave_size - 1) {}

  WEFT_DEVICE Totals identity() const {
    return repeated<typename Body::Total, Count>(body_.identity());
  }
  WEFT_DEVICE u32 rank_in_wave() const { return rank & (in_wave - 1); }

  /// Combines each slot with those of the wave's lower ranks.
  template <int Slots>
  WEFT_DEVICE void scan_wave(Lanes<Totals, Slots>& slots) const {
    WEFT_NO_UNROLL
    for (u32 step = 1; step < in_wave; step *= 2) {
      WEFT_UNROLL
      for (Totals& own : slots.lane) {
        const Totals lower = shuffle_value(own, (thread_index() - (step * side)) & last_lane_);
        own = rank_in_wave() >= step ? combine_lanes(body_, lower, own) : own;
      }
    }
  }

  // These two take what scan_wave left.
  WEFT_DEVICE Totals of_lower_ranks(const Totals& scanned) const {
    const Totals lower = shuffle_value(scanned, (thread_index() - side) & last_lane_);
    return rank_in_wave() == 0 ? identity() : lower;
  }
  WEFT_DEVICE Totals of_wave(const Totals& scanned) const {
    return shuffle_value(scanned, (thread_index() | ((in_wave - 1) * side)) & last_lane_);
  }

  /// Turns a wave's `total` into the team's, and returns that of the earlier waves.
  WEFT_DEVICE Totals meet(Totals& total) const {
    Totals earlier = identity();
    if (in_wave == size) {
      return earlier;
    }
    const u32 column = thread_index() & (side - 1);
    const u32 wave_shift = count_bits(in_wave - 1);
    const u32 word_stride = 4 * (line_block_threads >> wave_shift);
    const u32 table = shared_memory() + sizeof(u64) +
                      (4 * (((thread_index() & ~((side * size) - 1)) >> wave_shift) + column));
    const u32 own_wave = rank >> wave_shift;
    if (rank_in_wave() == 0) {
      store_value<SharedMemory>(total, table + (4 * side * own_wave), word_stride);
    }
    block_barrier();
    total = earlier;
    WEFT_NO_UNROLL
    for (u32 wave = 0; wave < size >> wave_shift; ++wave) {
      earlier = wave == own_wave ? total : earlier;
      total = combine_lanes(
          body_, total, load_value<SharedMemory, Totals>(table + (4 * side * wave), word_stride));
    }
    return earlier;
  }

  /// Publishes the `own` total of a tile, and returns that of the tiles before it.
  WEFT_DEVICE Totals look_back(const ScanHeader& header, u32 group, u32 tile, Totals own) const {
    constexpr u64 entry_bytes = 2 * padded_size<Totals>;
    // All levels together have fewer entries than twice the tiles.
    u64 level =
        header.workspace + sizeof(u64) +
        (((2 * u64{group} * header.tiles * side) + (thread_index() & (side - 1))) * entry_bytes);
    const auto entry = [&](u32 index) { return level + (u64{index} * side * entry_bytes); };
    Totals before = identity();
    bool is_last = true;
    WEFT_NO_UNROLL
    for (u32 entries = header.tiles;; entries >>= header.team_shift) {
      if (is_last && rank == 0) {
        publish(entry(tile), own);
      }
      if (tile == 0) {
        return before;
      }
      const u32 siblings = tile & (size - 1);
      Lanes<Totals, 1> scanned{
          {rank < siblings ? await(entry(tile - siblings + rank)) : identity()}};
      scan_wave(scanned);
      Totals total = of_wave(scanned.lane[0]);
      block_barrier();
      meet(total);
      before = combine_lanes(body_, total, before);
      own = combine_lanes(body_, total, own);
      is_last = is_last && siblings == size - 1;
      level = entry(entries);
      tile >>= header.team_shift;
    }
  }

  u32 side;
  u32 size;
  /// The ranks that are in one wave.
  u32 in_wave;
  u32 rank;

 private:
  // Each word of a total is published with a mark beside it, so no fence is needed.
  static constexpr u64 mark = u64{1} << 32;

  static WEFT_DEVICE void publish(u64 entry, const Totals& totals) {
    for (const u32 word : to_words(totals).word) {
      store_published(entry, mark | word);
      entry += sizeof(u64);
    }
  }

  static WEFT_DEVICE Totals await(u64 entry) {
    for (;;) {
      u64 marks = mark;
      const auto totals = from_words<Totals>([&](int i) {
        const u64 word = load_published(entry + (i * sizeof(u64)));
        marks &= word;
        return static_cast<u32>(word);
      });
      if (marks != 0) {
        return totals;
      }
    }
  }

  const Body& body_;
  u32 last_lane_;
};

template <class Body, class Shape, class Policies>
class ScanKernel {
  using Position = LineCursor<Shape, Policies, ScanHeader>;
  using Total = typename Body::Total;
  using Team = ScanTeam<Body, Shape::lanes>;
  using Totals = typename Team::Totals;
  /// A slot's elements, in the order of the scan.
  using Vector = Lanes<Total, Shape::vector>;

  static constexpr int vector = Shape::vector;
  static constexpr int lanes = Shape::lanes;
  /// The elements of one line that a slot has.
  static constexpr int run_length = vector / lanes;
  static constexpr int slots = scan_slots(vector, sizeof(Total), Shape::input_bytes);

 public:
  using Arguments = typename Position::Arguments;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    const ScanHeader& header = arguments.header;
    honour(header.dependence);
    if (header.pass == ScanHeader::scans) {
      ScanKernel(arguments, body).scan();
    } else if (const u64 byte =
                   ((u64{block_index()} * line_block_threads) + thread_index()) * sizeof(u64);
               byte < header.workspace_bytes) {
      store_published(header.workspace + byte, 0);
    }
  }

 private:
  WEFT_DEVICE ScanKernel(const Arguments& arguments, const Body& body)
      : arguments_(arguments),
        header_(arguments.header),
        body_(body),
        team_(header_, body),
        group_(block_index()) {
    if (header_.tiles > 1) {
      if (thread_index() == 0) {
        store_value<SharedMemory>(add_global(header_.workspace, 1U), shared_memory());
      }
      block_barrier();
      tile_ = load_value<SharedMemory, u32>(shared_memory());
      group_ = header_.groups.split(tile_);
    }
    const u32 thread_group = thread_index() >> (header_.side_shift + header_.team_shift);
    item_ = (group_ * (line_block_threads >> header_.team_shift)) + (thread_group * team_.side) +
            (thread_index() & (team_.side - 1));
    const u64 earlier_ranks = (u64{tile_} * team_.size) + team_.rank - team_.rank_in_wave();
    first_ = ((earlier_ranks << header_.slot_shift) + team_.rank_in_wave()) * run_length;
    const u64 left =
        first_ < header_.length && item_ < header_.stacked_items ? header_.length - first_ : 0;
    left_ = left < highest_integer<u32> ? static_cast<u32>(left) : highest_integer<u32>;
    start_ = along_line(arguments, Position::at_kept_slot(arguments, item_),
                        header_.is_reversed != 0 ? header_.length - run_length - first_ : first_);
  }

  WEFT_DEVICE u32 line_of(int slot) const { return slot >> header_.slot_shift; }
  /// Returns the elements from the thread's first in a line to the first of a slot.
  WEFT_DEVICE u32 distance_to(int slot) const {
    return (slot - (line_of(slot) << header_.slot_shift)) * team_.in_wave * run_length;
  }
  WEFT_DEVICE bool has(int slot) const {
    return distance_to(slot) < left_ &&
           item_ + (line_of(slot) * header_.stacked_items) < header_.items;
  }

  WEFT_DEVICE Position place_of(int slot) const {
    Position at = start_;
    const auto distance = static_cast<i32>(distance_to(slot));
    at.advance(header_.is_reversed != 0 ? -distance : distance, arguments_.axes[0].byte_strides);
    at.advance(line_of(slot) * header_.stacked_steps,
               arguments_.axes[header_.rank - 1].byte_strides);
    return at;
  }

  /// Turns a vector from the order of memory to that of the scan, or back.
  WEFT_DEVICE Vector turned(const Vector& values) const {
    return make_lanes<Total>(IndicesUpTo<vector>{}, [&](int i) {
      const Total same = values.lane[i];
      const Total opposite = values.lane[run_length == 1 ? i : vector - 1 - i];
      return header_.is_reversed != 0 ? opposite : same;
    });
  }

  template <class Loads>
  WEFT_DEVICE void start_loads(Loads (&loads)[slots]) const {
    WEFT_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      if (has(slot)) {
        loads[slot].start(arguments_, place_of(slot));
      }
    }
  }

  /// Gives each of the thread's elements the total of its wave's, up to it or before it. Returns
  /// the total of them all.
  WEFT_DEVICE Totals scan_own_wave(Lanes<Vector, slots>& values) const {
    MapInputs<Body, Policies, vector> loads[slots];
    start_loads(loads);
    auto ends = repeated<Totals, slots>(team_.identity());
    WEFT_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      Vector& own = values.lane[slot];
      if (has(slot)) {
        own = turned(loads[slot].map(body_, arguments_, place_of(slot)));
      }
      WEFT_UNROLL
      for (int i = 0; i < vector; ++i) {
        if (i >= lanes) {
          own.lane[i] = body_.combine(own.lane[i - lanes], own.lane[i]);
        }
        ends.lane[slot].lane[i % lanes] = own.lane[i];
      }
    }
    team_.scan_wave(ends);
    const bool has_stacks = header_.stacked_items < header_.items;
    Totals carry = team_.identity();
    WEFT_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      carry = distance_to(slot) == 0 && has_stacks ? team_.identity() : carry;
      const Totals before = combine_lanes(body_, carry, team_.of_lower_ranks(ends.lane[slot]));
      const Totals after = combine_lanes(body_, carry, ends.lane[slot]);
      Total earlier = before.lane[0];
      WEFT_UNROLL
      for (int i = 0; i < vector; ++i) {
        Total& own = values.lane[slot].lane[i];
        const Total without = run_length == 1 ? before.lane[i % lanes] : earlier;
        earlier = i >= vector - lanes ? after.lane[i % lanes] : body_.combine(before.lane[0], own);
        own = header_.is_exclusive != 0 ? without : earlier;
      }
      carry = team_.of_wave(after);
    }
    return carry;
  }

  WEFT_DEVICE void scan() const {
    auto values = repeated<Vector, slots>(repeated<Total, vector>(body_.identity()));
    Totals total = scan_own_wave(values);
    FinishInputs<Body, Policies, vector> loads[slots];
    start_loads(loads);
    Totals before = team_.meet(total);
    if (header_.tiles > 1) {
      before = combine_lanes(body_, team_.look_back(header_, group_, tile_, total), before);
    }
    WEFT_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      if (has(slot)) {
        const auto totals = make_lanes<Total>(IndicesUpTo<vector>{}, [&](int i) {
          return body_.combine(before.lane[i % lanes], values.lane[slot].lane[i]);
        });
        loads[slot].finish(body_, arguments_, place_of(slot), turned(totals), [&](int lane) {
          const int in_run = header_.is_reversed != 0 ? vector - 1 - lane : lane;
          return first_ + distance_to(slot) + (in_run % run_length) + 1 - header_.is_exclusive;
        });
      }
    }
  }

  const Arguments& arguments_;
  const ScanHeader& header_;
  const Body& body_;
  Team team_;
  u32 group_;
  u32 tile_ = 0;
  u32 item_;
  /// The elements of the line that come before the thread's first, and those from there on.
  u64 first_;
  u32 left_;
  Position start_;
};

}  // namespace weft::detail
