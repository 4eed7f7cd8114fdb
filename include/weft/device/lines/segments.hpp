// Reduces ranges of a line that offsets on the device give.
//
// A small team takes each segment, and its whole wave helps with one that is too long for it. So
// that no wave has much to do, earlier passes leave the totals of nodes: aligned stretches of the
// line that lie within one segment. A long segment is then a few elements and nodes at each end.
#pragma once

#include "weft/device/lines/short_segments.hpp"

namespace weft::detail {

/// With `IsSorted`, the segments are those of a sort's order, and not of the line itself. With
/// `IsWaveAcross`, each lane of a wave has an item of its own, so no totals are exchanged.
template <class Body, class Shape, class Policies, bool IsSorted = false, bool IsWaveAcross = false>
class SegmentKernel {
  using Elements = SegmentElements<Body, Shape, Policies>;
  using Position = typename Elements::Position;
  using Totals = Lanes<typename Body::Total, Shape::vector>;

  static constexpr int step_bytes = Elements::step_bytes;
  /// The elements of a line that a thread loads before it waits. Most groups of a sort have few.
  static constexpr int unroll = step_bytes <= 4 ? 8 : (step_bytes <= 32 ? 4 : (IsSorted ? 1 : 2));
  static constexpr int node_piece_bytes = widest_piece<Totals>;
  /// A team calls for its wave where each of its threads would have more elements than this.
  static constexpr u64 longest_share = 64;

 public:
  using Arguments = typename Position::Arguments;
  /// A thread waits for several loads in turn, so many must be resident to keep memory busy.
  static constexpr int resident_blocks = sizeof(Totals) <= 32 && step_bytes <= 64 ? 4 : 1;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    honour(arguments.header.dependence);
    bool is_left = true;
    if constexpr (!IsSorted && !IsWaveAcross &&
                  short_segment_slots(Shape::vector, sizeof(Totals)) != 0) {
      if (arguments.header.stretch_shift != 0) {
        is_left = ShortSegments<Body, Shape, Policies>::reduce(arguments, body);
        if (ballot(is_left) == 0) {
          return;
        }
      }
    }
    SegmentKernel(arguments, body).reduce(is_left);
  }

 private:
  struct Range {
    u64 begin;
    u64 end;
    /// The first of the unit's items.
    u32 item;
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
    return lies_in_one_segment(header_.offsets, header_.segments, header_.length, range.begin,
                               range.end);
  }

  /// Combines into `total` up to `unroll` elements from `first` on, which lie `spacing` apart and
  /// before `end`.
  WEFT_DEVICE void add_elements(Totals& total, const Position& start, u64 first, u64 end,
                                u32 spacing) const {
    const u32 most = unroll * spacing;
    const u32 left = end - first < most ? end - first : most;
    const auto has = [&](int i) { return i * spacing < left; };
    const auto sorted = make_lanes<u64>(IndicesUpTo<unroll>{}, [&](int i) {
      return IsSorted && has(i)
                 ? word_at(header_.order, first + (i * u64{spacing}), header_.word_bytes)
                 : 0;
    });
    const Position at = along_line(arguments_, start, first);
    Elements(arguments_, body_)
        .template map<unroll>(
            has,
            [&](int i) {
              return IsSorted ? along_axes(arguments_, start, sorted.lane[i])
                              : along_line(arguments_, at, i * spacing);
            },
            [&](int /*i*/, const Totals& one) { total = combine_lanes(body_, total, one); });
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
        for (u64 first = range.begin + rank; first < stop; first += u64{unroll} * ranks) {
          add_elements(total, start, first, stop, ranks);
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
    const bool is_long =
        unit_lanes < header_.wave_size && own.end - own.begin > longest_share << header_.team_shift;
    u64 waiting = ballot(is_long && (lane_ & (unit_lanes - 1)) == 0);
    Range range{own.begin, is_long ? own.begin : own.end, own.item};
    Totals result = identity();
    // Each unit first works for itself, and then the wave works for each one that is waiting.
    u32 lanes = unit_lanes;
    u32 served = lane_;
    WEFT_NO_UNROLL
    for (;;) {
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
      served = count_bits(~waiting & (waiting - 1));
      waiting &= waiting - 1;
      range = shuffle_value(own, served);
      lanes = header_.wave_size;
    }
  }

  /// A unit whose segment is no longer left only helps the others of its wave.
  WEFT_DEVICE void reduce(bool is_left) const {
    const u32 unit_shift = header_.side_shift + header_.team_shift;
    const u32 thread = (block_index() * line_block_threads) + thread_index();
    u32 farther = thread >> unit_shift;
    if (header_.spread != 0) {
      const u32 wave = thread >> count_bits(header_.wave_size - 1);
      farther = wave < header_.spread ? ((lane_ >> unit_shift) * header_.spread) + wave : ~0U;
    }
    const bool exists = is_left && farther < header_.units;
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
