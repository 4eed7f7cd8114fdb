// Finds the total of all that comes before a thread's run in a scan.
//
// A team is the neighbouring threads that share one line of a tile. They meet by shuffles and, if
// they are several waves, in shared memory. A line of several tiles also needs the total of the
// earlier ones. So each tile publishes its own total, the last of a set of siblings publishes
// theirs, and so on up a tree. A tile then combines its earlier siblings at each level. The tree is
// fixed, so the bits do not depend on which tiles were ready first.
#pragma once

#include "weft/device/lines/inputs.hpp"

namespace weft::detail {

template <class Body, int Count>
class ScanTeam {
 public:
  using Totals = Lanes<typename Body::Total, Count>;

  /// A team of several waves needs two totals for each wave of the block at `exchange`.
  WEFT_DEVICE ScanTeam(const ScanHeader& header, const Body& body, u32 exchange)
      : header_(header),
        body_(body),
        exchange_(exchange),
        size_(1U << header.team_shift),
        in_wave_(1U << header.sibling_shift) {}

  WEFT_DEVICE u32 rank() const { return thread_index() & (size_ - 1); }
  WEFT_DEVICE Totals identity() const {
    return repeated<typename Body::Total, Count>(body_.identity());
  }

  /// Takes the total of the thread's run. All the threads of the block call this together.
  WEFT_DEVICE Totals before(const Totals& own, u32 group, u32 tile) const {
    const Totals scanned = scan_wave(own);
    const Totals lower = from_lane(scanned, thread_index() - 1);
    Totals in_tile = rank_in_wave() == 0 ? identity() : lower;
    Totals total = of_wave(scanned);
    if (size_ != in_wave_) {
      in_tile = combine_lanes(body_, meet(total), in_tile);
    }
    if (header_.tiles == 1) {
      return in_tile;
    }
    Totals earlier_tiles = rank() < in_wave_ ? look_back(group, tile, total) : identity();
    if (size_ != in_wave_) {
      const u32 place = place_of(block_threads() + thread_index() - rank());
      if (rank() == 0) {
        store_value<SharedMemory>(earlier_tiles, place);
      }
      block_barrier();
      earlier_tiles = load_value<SharedMemory, Totals>(place);
    }
    return combine_lanes(body_, earlier_tiles, in_tile);
  }

  /// Asks the cache for the entries that `before` will write and read. The tiles that have streamed
  /// through it since the workspace was cleared have pushed those out.
  WEFT_DEVICE void prefetch_entries(u32 group, u32 tile) const {
    if (rank() < in_wave_ && rank() % scan_entries_in_sector == 0 && has_line()) {
      for_each_level(group, tile, [&](u64 eldest, u32 siblings, bool /*is_top*/) {
        for (int word = 0; word < words && rank() <= siblings; ++word) {
          prefetch_global(eldest + (rank() * sizeof(u64)) + (word * word_stride()));
        }
      });
    }
  }

 private:
  static constexpr int words = padded_size<Totals> / 4;

  WEFT_DEVICE u32 rank_in_wave() const { return thread_index() & (in_wave_ - 1); }
  WEFT_DEVICE Totals from_lane(const Totals& totals, u32 thread) const {
    return shuffle_value(totals, thread & (header_.wave_size - 1));
  }
  WEFT_DEVICE u32 place_of(u32 thread) const {
    return exchange_ + ((thread >> header_.sibling_shift) * padded_size<Totals>);
  }

  /// Combines `own` with those of the wave's lower ranks.
  WEFT_DEVICE Totals scan_wave(Totals own) const {
    WEFT_NO_UNROLL
    for (u32 step = 1; step < in_wave_; step *= 2) {
      const Totals lower = from_lane(own, thread_index() - step);
      own = rank_in_wave() >= step ? combine_lanes(body_, lower, own) : own;
    }
    return own;
  }
  WEFT_DEVICE Totals of_wave(const Totals& scanned) const {
    return from_lane(scanned, thread_index() | (in_wave_ - 1));
  }

  /// Turns a wave's `total` into the team's, and returns that of the earlier waves.
  WEFT_DEVICE Totals meet(Totals& total) const {
    const u32 own = place_of(thread_index());
    if (rank_in_wave() == 0) {
      store_value<SharedMemory>(total, own);
    }
    block_barrier();
    Totals earlier = total = identity();
    const u32 last = place_of(thread_index() | (size_ - 1));
    WEFT_NO_UNROLL
    for (u32 place = place_of(thread_index() - rank()); place <= last;
         place += padded_size<Totals>) {
      earlier = place == own ? total : earlier;
      total = combine_lanes(body_, total, load_value<SharedMemory, Totals>(place));
    }
    return earlier;
  }

  /// Publishes the `own` total of a tile, and returns that of the tiles before it. Only a team's
  /// first wave does this, since many threads that read the same words would slow all of memory.
  WEFT_DEVICE Totals look_back(u32 group, u32 tile, Totals own) const {
    Totals earlier = identity();
    bool is_last = has_line();
    for_each_level(group, tile, [&](u64 eldest, u32 siblings, bool is_top) {
      if (is_last && rank() == 0) {
        publish(eldest + (siblings * sizeof(u64)), own);
      }
      if (!is_top) {
        const Totals total = of_wave(scan_wave(
            has_line() && rank() < siblings ? await(eldest + (rank() * sizeof(u64))) : identity()));
        earlier = combine_lanes(body_, total, earlier);
        own = combine_lanes(body_, total, own);
        is_last = is_last && siblings == in_wave_ - 1;
      }
    });
    return earlier;
  }

  WEFT_DEVICE u32 line() const { return thread_index() >> header_.team_shift; }
  WEFT_DEVICE bool has_line() const { return line() < header_.lines; }

  /// Goes up the tree from a tile. At each level, `visit` gets the entry of the eldest sibling, the
  /// count of earlier siblings, and whether nothing at all comes earlier.
  template <class Visitor>
  WEFT_DEVICE void for_each_level(u32 group, u32 tile, Visitor visit) const {
    u64 level = header_.workspace + scan_counter_bytes +
                (((u64{group} * header_.lines) + line()) * words * word_stride());
    WEFT_NO_UNROLL
    for (u32 entries = header_.tiles;; entries >>= header_.sibling_shift) {
      const u32 siblings = tile & (in_wave_ - 1);
      visit(level + ((tile - siblings) * sizeof(u64)), siblings, tile == 0);
      if (tile == 0) {
        return;
      }
      level += scan_level_room(entries) * sizeof(u64);
      tile >>= header_.sibling_shift;
    }
  }

  // Each word of a total is published with a mark beside it, so no fence is needed. The same words
  // of siblings are adjacent, so that one access reads them.
  static constexpr u64 mark = u64{1} << 32;
  WEFT_DEVICE u64 word_stride() const { return header_.entries * sizeof(u64); }

  WEFT_DEVICE void publish(u64 entry, const Totals& totals) const {
    for (const u32 word : to_words(totals).word) {
      store_published(entry, mark | word);
      entry += word_stride();
    }
  }

  WEFT_DEVICE Totals await(u64 entry) const {
    for (;;) {
      u64 marks = mark;
      const auto totals = from_words<Totals>([&](int i) {
        const u64 word = load_published(entry + (i * word_stride()));
        marks &= word;
        return static_cast<u32>(word);
      });
      if (marks != 0) {
        return totals;
      }
      sleep_briefly();
    }
  }

  const ScanHeader& header_;
  const Body& body_;
  u32 exchange_;
  u32 size_;
  /// The ranks that are in one wave, which are also the siblings in the tree.
  u32 in_wave_;
};

}  // namespace weft::detail
