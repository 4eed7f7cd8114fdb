// The arguments of a tile kernel.
//
// A tile is a box of the problem's axes. A block copies each operand's elements in that box to
// shared memory in the operand's own order, maps them there, and copies the outputs back. They move
// as runs: stretches of bytes that are adjacent, or nearly so. A byte's address in shared memory is
// linear in its coordinates and has the low bits of its global address, so a run moves in aligned
// pieces wherever it starts.
#pragma once

#include "weft/device/operands/arguments.hpp"

namespace weft::detail {

/// This many operands fit in a kernel's arguments.
inline constexpr int max_tile_operands = 9;
/// The most axes along which a tile has several elements, and along which there are several tiles.
inline constexpr int max_tile_rank = 6;
inline constexpr int max_grid_rank = 7;
/// The number of elements in a slot.
inline constexpr int tile_vector = 4;

/// A figure that has another value in the last tile along one axis, which may be cut short.
struct Ragged {
  u32 full;
  u32 last;
  /// That axis's bit in `last_mask`, which marks the grid's axes along which a tile is the last.
  u32 axis_bit;

  WEFT_INLINE u32 in(u32 last_mask) const { return (last_mask & axis_bit) != 0 ? last : full; }
};

/// Shares a box out among threads. A thread takes an item, whose digits are its coordinates, and
/// then loops along one axis. That axis has a digit too, which says where the loop starts.
struct TileWalk {
  struct Digit {
    Divider radix;
    /// These two are as in Ragged. The loop's digit has no bit, because it checks its own bound.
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

/// Says how one operand's runs move between global and shared memory.
struct TileCopy {
  struct Strides {
    i32 global;
    i32 shared;
  };

  /// Only some of the block's threads copy, because finding its place costs a wave more than many
  /// pieces do. `threads` is 0 if another operand's copy brings this one's bytes too.
  u32 first_thread;
  u32 threads;
  /// Shares the runs out among those threads.
  TileWalk walk;
  /// The threads that share a run. An item's lowest digit says which of them takes it.
  Divider lanes;
  Ragged run_bytes;
  /// The offset from the tile's first element to its run's first byte. A negative one wraps.
  Ragged run_start;
  /// The bytes of one piece.
  u32 unit;
  /// Whether a run may start or end within a piece.
  u32 has_edges;
  /// The strides from one run to the next along the walk's loop, or 0 if the walk has no loop.
  Strides loop;
  /// The strides from one of a thread's pieces to its next. That is the same piece of a later run,
  /// which is aligned alike, or if the walk has no loop, a later piece of the same run.
  Strides step;
  Strides digits[max_tile_rank];
  /// The range of addresses that may be read.
  u64 span_begin;
  u64 span_end;
};

struct TileOperand {
  OperandArgument argument;
  i64 grid_strides[max_grid_rank];
  /// The tile's first element is here in shared memory, plus the `low_bits` of its global address.
  u32 shared_origin;
  u32 low_bits;
  /// The strides in shared memory for the header's walk. The position operand has its own here.
  i32 row_stride;
  i32 digit_strides[max_tile_rank];
  TileCopy copy;
};

struct TileHeader {
  i32 grid_rank;
  Divider grid[max_grid_rank];
  /// Shares out the tile's rows. Its loop is over a row's slots, but `loop_extent` counts elements.
  TileWalk walk;
  /// If set, a slot takes one element from each quarter of its row, and not four adjacent ones.
  u32 spreads_slots;
  Dependence dependence;
};

template <int Operands>
struct TileArguments {
  TileHeader header;
  TileOperand operands[Operands];
};

}  // namespace weft::detail
