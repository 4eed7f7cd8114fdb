// The arguments of the kernels that work along lines: scans, segments, tallies, top-k and sorts.
//
// A line is the elements along one axis, and an item is one line or a vector of neighbouring ones.
// Each kernel takes a ReduceArguments with a header of its own, in which the line comes first as a
// reduced axis does. One kernel has all the passes of its family.
#pragma once

#include "weft/device/operands/selection.hpp"
#include "weft/device/reduce/arguments.hpp"

namespace weft::detail {

inline constexpr int line_block_threads = 256;

struct LineHeader {
  /// The axes that make up a line, and all the axes. There is at least one of each kind.
  i32 reduced_rank;
  i32 rank;
  Dependence dependence;
  u32 wave_size;
  u32 items;
  u32 pass;
  u64 length;
};

/// Returns how many slots of `slot_bytes` fit in `bytes` of registers, as a power of two.
WEFT_INLINE constexpr int slots_within(int bytes, int slot_bytes, int most) {
  int slots = 1;
  while (2 * slots <= most && 2 * slots * slot_bytes <= bytes) {
    slots *= 2;
  }
  return slots;
}

/// A block's tile has up to so many bytes. Five fit on one of an H100's compute units.
inline constexpr int scan_tile_bytes = 40 << 10;

/// Finding a thread's place takes many instructions, so large cells are shared by fewer threads.
WEFT_INLINE constexpr int scan_threads(int cell_bytes) {
  return cell_bytes <= 16 ? line_block_threads : (cell_bytes <= 32 ? 128 : 64);
}

/// A scan's shared memory and its workspace each start with so much room for a counter of blocks.
inline constexpr int scan_counter_bytes = 32;

inline constexpr u32 scan_entries_in_sector = 4;

/// Returns the room for one level of a scan's tree, which has a spare entry and ends with a sector.
WEFT_INLINE constexpr u32 scan_level_room(u32 entries) {
  return (entries | (scan_entries_in_sector - 1)) + 1;
}

/// A cell has the totals of one vector. To reach memory, a block's threads form a box: they count
/// first across some columns, then along the lines, and then through layers of further items.
struct ScanHeader : LineHeader {
  enum Pass : u8 { clears_workspace, scans };

  Divider columns;
  Divider threads_along;
  /// The blocks that have the same tile of different items.
  Divider groups;
  u32 tiles;
  /// The columns of all layers.
  u16 block_items;

  /// A thread's slots follow one another along its line or, for short lines, along the last axis.
  u8 slots;
  u8 slot_axis;
  /// From one slot to the next: the steps along that axis, the cells of the line or the items, and
  /// the cells of shared memory.
  i32 slot_steps;
  Divider slot_spacing;
  u16 slot_cells;

  /// In shared memory: the tile's lines, each one's cells, the cells from the start of one to the
  /// next, and the cells in all.
  u16 lines;
  u16 tile_length;
  u16 pitch;
  u16 cells;
  /// The cells that one thread scans.
  u16 run_length;
  /// The base-2 logarithms of a line's team, and of its part within one wave.
  u8 team_shift;
  u8 sibling_shift;
  u8 is_exclusive;
  u8 is_reversed;

  /// With several tiles, the workspace has a tree of so many entries for each line.
  u32 entries;
  u64 workspace;
  u32 workspace_words;
  /// A block prefetches the tile that comes so many places after its own.
  u32 lead;
};

/// Integers of any one type in memory, which `flags` describes as it does a selector.
struct IntegerArray {
  u64 address;
  i64 stride;
  u64 flags;
};

/// Returns the most totals that ShortSegments holds for each thread, or 0 if it cannot serve.
WEFT_INLINE constexpr int short_segment_slots(int vector, int total_bytes) {
  return vector == 1 && total_bytes <= 32 ? slots_within(128, total_bytes, 32) : 0;
}

/// The totals come after the block's range and a counter, and have a gap after every 32.
WEFT_INLINE constexpr int short_segment_bytes(int slots, int total_bytes) {
  return 20 + (slots * line_block_threads / 32 * 33 * total_bytes);
}

/// A unit of `side` teams takes one segment of `side` neighbouring items. Each pass but the last
/// leaves the totals of one level of nodes, which are aligned stretches within long segments.
struct SegmentHeader : LineHeader {
  u8 side_shift;
  u8 team_shift;
  u8 levels;
  /// The base-2 logarithm of a node's length at level 0, and of its growth from level to level.
  u8 node_shift;
  /// Neighbouring units have neighbouring segments, and not neighbouring items.
  u8 are_segments_nearest;
  /// The size of the integers in `order` and `keys`.
  u8 word_bytes;
  /// A segment's result goes to the place that its key names, and not to its own number.
  u8 is_placed_by_key;
  /// If this is not 0, ShortSegments goes first, and this is the base-2 logarithm of its stretch.
  u8 stretch_shift;
  /// Splits a unit's number into its segment and its items.
  Divider nearest;
  u32 units;
  /// If this is not 0, there are so many waves, and the units of each are so far apart.
  u32 spread;
  u64 first_segment;
  u64 segments;
  IntegerArray offsets;
  /// After a sort, the elements' positions and their keys. An empty segment is then left alone.
  u64 order;
  u64 keys;
  u64 nodes;
};

inline constexpr int tally_slots = 4;

/// The last two inputs of a tally are the key and the table.
struct TallyHeader : LineHeader {
  u64 table_rows;
  u32 blocks;
  /// Whether each block first adds into a table of its own in shared memory.
  u32 has_own_table;
};

/// A block holds up to so many candidates for each of its threads.
inline constexpr int top_entries = 8;
inline constexpr int top_bins = 256;
inline constexpr int most_top_elements = 2048;

/// A block takes one part of an item. With several parts, each leaves its candidates in the
/// workspace, and a second pass chooses among those.
struct TopHeader : LineHeader {
  enum Pass : u8 { reads_inputs, reads_candidates };

  Divider parts;
  u32 count;
  /// The last part also has the elements that are left over.
  u64 part_length;
  u64 candidates;
};

/// A candidate is a key and a position, of 8 bytes each.
inline constexpr int candidate_bytes = 16;

WEFT_INLINE constexpr int top_shared_bytes(int threads, int key_bytes) {
  return (threads * top_entries * (key_bytes + 4)) + (4 * (top_bins + 4));
}

/// A thread of a sort takes so many keys at a time.
inline constexpr int sort_slots = 8;
inline constexpr int widest_digit = 10;

/// Sorts by one digit of the keys. Each block takes one stretch of them.
struct SortHeader : LineHeader {
  enum Pass : u8 { counts, moves, finds_offsets };

  u32 digit_shift;
  u32 digit_bits;
  u32 blocks;
  /// Whether an offset is wanted for each sorted key, and not for each group.
  u32 has_offset_for_each_key;
  u64 block_length;
  u64 groups;
  /// Each block's count of each digit.
  u64 digit_counts;
  /// Where these are 0, the keys come from the inputs, and the results go to the outputs.
  u64 from_keys;
  u64 from_order;
  u64 to_keys;
  u64 to_order;
  u64 to_offsets;
};

WEFT_INLINE constexpr int sort_shared_bytes(int bins, int wave_size) {
  const int waves = line_block_threads / wave_size;
  return (bins * (8 + (4 * waves))) + (8 * waves);
}

/// What a line kernel knows when it is compiled. `Known` is as for with_known_selection.
template <bool Across, int Vector, int Rank, int InputBytes, int Selectors,
          int Threads = line_block_threads, u32... Known>
struct LineShape {
  /// Whether a vector has an element from each of several lines, and not several from one.
  static constexpr bool across = Across;
  static constexpr int vector = Vector;
  static constexpr int lanes = Across ? Vector : 1;
  static constexpr int rank = Rank;
  /// The stored size of one element of all the inputs.
  static constexpr int input_bytes = InputBytes;
  static constexpr int selectors = Selectors;
  static constexpr int threads = Threads;

  template <class Described>
  static WEFT_INLINE Described with_what_is_known(const Described& described) {
    if constexpr (sizeof...(Known) == 0) {
      return described;
    } else {
      return with_known_selection<sizeof...(Known) - Selectors, Known...>(described);
    }
  }
};

}  // namespace weft::detail
