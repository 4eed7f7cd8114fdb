// What the host hands to a tile kernel.
//
// A tile is a box of the problem's axes. A block copies each operand's part of it to shared memory
// in that operand's own order, maps it there, and copies the outputs back. The parts are runs:
// stretches of bytes that are adjacent, or nearly so. A byte's address in shared memory is linear
// in its coordinates and has the low bits of its global address, so a run moves in aligned pieces
// wherever it starts.
#pragma once

#include "weft/device/operands/arguments.hpp"

namespace weft::detail {

/// As many as fit in a kernel's arguments.
inline constexpr int max_tile_operands = 9;
/// Of the axes that a tile has more than one element of, and of those that have several tiles.
inline constexpr int max_tile_rank = 6;
inline constexpr int max_grid_rank = 7;
/// The elements of a slot.
inline constexpr int tile_vector = 4;

/// A figure that is smaller in the last tile along one axis.
struct Ragged {
  u32 full;
  u32 last;
  /// That axis's bit in the mask of the grid's axes along which a tile is the last.
  u32 axis_bit;

  WEFT_INLINE u32 in(u32 last_mask) const { return (last_mask & axis_bit) != 0 ? last : full; }
};

/// Shares a box out among threads. A thread takes an item, whose digits are its coordinates, and
/// then loops along one axis. That axis has a digit too, which says where the loop starts.
struct Walk {
  struct Digit {
    Divider radix;
    /// As in Ragged. The loop's digit has no bit, and checks its own bound.
    u32 last;
    u32 axis_bit;
    u32 is_loop;
  };

  u32 items;
  i32 digit_count;
  Ragged loop_extent;
  u32 loop_step;
  Digit digits[max_tile_rank];
};

/// How one operand's runs move between global and shared memory.
struct TileCopy {
  struct Strides {
    i32 global;
    i32 shared;
  };

  /// Finding its place costs a wave more than many pieces do, so only some of the block's threads
  /// take part. None does if another operand's copy brings this one's bytes too.
  u32 first_thread;
  u32 threads;
  /// Over the runs.
  Walk walk;
  /// The threads that share a run. An item's lowest digit says which of them takes it.
  Divider lanes;
  Ragged run_bytes;
  /// From the tile's first element to its run's first byte. It wraps, since it may be negative.
  Ragged run_start;
  /// The bytes of one piece.
  u32 unit;
  /// Whether a run may start or end within a piece.
  u32 has_edges;
  /// From one run to the next along the walk's loop. Zero where it has no axis to loop along.
  Strides loop;
  /// From one of a thread's pieces to its next: the same piece of a later run, which is aligned
  /// alike, or with no axis to loop along, a later piece of the same run.
  Strides step;
  Strides digits[max_tile_rank];
  /// The bytes that may be read.
  u64 span_begin;
  u64 span_end;
};

struct TileOperand {
  OperandArgument argument;
  i64 grid_strides[max_grid_rank];
  /// Where the tile's first element is in shared memory, but for its global address's `low_bits`.
  u32 shared_origin;
  u32 low_bits;
  /// In shared memory, for the header's walk. The index has its own strides here.
  i32 row_stride;
  i32 digit_strides[max_tile_rank];
  TileCopy copy;
};

struct TileHeader {
  i32 grid_rank;
  Divider grid[max_grid_rank];
  /// Over the tile's rows. Its loop is over a row's slots, but `loop_extent` counts elements.
  Walk walk;
  /// A slot takes an element from each quarter of its row, and not four adjacent ones.
  u32 spreads_slots;
  Dependence dependence;
};

template <int Operands>
struct TileArguments {
  TileHeader header;
  TileOperand operands[Operands];
};

}  // namespace weft::detail
