// The arguments of a reduction's kernels.
//
// A team of threads takes an item: one slot of the outputs, and one part of what is reduced into
// it. A vector lies either along the reduced axes, so that a slot is one output, or across the
// outputs, so that a thread has an accumulator for each. With several parts, each team leaves its
// total in the workspace, and a second launch combines those.
#pragma once

#include "weft/device/operands/arguments.hpp"

namespace weft::detail {

inline constexpr int reduce_block_threads = 256;

/// The blocks that a kernel leaves registers for on one compute unit, if it names any.
template <class Kernel>
inline constexpr int resident_blocks_of = 1;
template <class Kernel>
  requires(Kernel::resident_blocks > 1)
inline constexpr int resident_blocks_of<Kernel> = Kernel::resident_blocks;

/// Returns how many vectors a thread loads before it waits, in a reduction with one input.
WEFT_INLINE constexpr int lone_input_unroll(int vector, int element_bytes) {
  return vector * element_bytes <= widest_access ? 4 : 2;
}

/// Says how a block's threads form teams.
struct TeamLayout {
  /// Splits a thread's index, by `size` where a team's threads are neighbours, else by `per_block`.
  Divider inner;
  u32 size;
  u32 per_block;
  u32 are_neighbours;
  u32 wave_size;
  /// The number of items in the whole launch.
  u32 items;
};

/// Counts the steps of one kind, vectors or leftover elements, that are reduced into one slot.
struct Steps {
  /// The steps along reduced axis 0.
  Divider in_row;
  u32 count;
  u32 per_part;
};

struct ReduceHeader {
  TeamLayout teams;
  Divider kept_slots;
  Steps vectors;
  Steps singles;
  /// The elements along axis 0 between the starts of two vectors, and in all of a row's vectors.
  u32 slot_spacing;
  u32 row_vector_elements;
  /// These two are as in MapHeader, but describe input 0.
  u32 peel_mask;
  u32 peel_shift;
  /// The reduced axes come before the kept ones. There is at least one axis of each kind.
  i32 reduced_rank;
  i32 rank;
  Dependence dependence;
  /// In the second pass, this is the number of parts of each output. In the first it is 0.
  u32 parts_to_combine;
  /// The address of the parts' totals, ordered by part, lane and slot. 0 if there is only one part.
  u64 partials;
  i64 reduced_count;
};

/// The operands are the outputs, the inputs, then the position. ReduceLaunches writes this layout.
template <int Operands, int Rank, class Header = ReduceHeader>
struct ReduceArguments {
  static_assert(sizeof(Header) <= sizeof(ReduceHeader) && sizeof(Header) % sizeof(u64) == 0);

  struct Axis {
    i64 byte_strides[Operands];
    /// Reduced axis 0 does not use this, because its extents are in the header's `Steps`.
    Divider extent;
  };

  Header header;
  OperandArgument operands[Operands];
  /// The bytes from one element of a vector to the next.
  i64 lane_strides[Operands];
  Axis axes[Rank];
};

/// Returns the most axes that fit in a kernel's arguments beside `other_bytes`. That may be one
/// more than a view can have, because an extra axis is added if none is kept or none is reduced.
WEFT_INLINE constexpr int reduce_rank_capacity(int operands, int other_bytes) {
  const auto fixed =
      static_cast<int>(sizeof(ReduceHeader) + (operands * (sizeof(OperandArgument) + sizeof(i64))));
  const int capacity = (max_argument_bytes - fixed - other_bytes) / axis_bytes(operands, true);
  return capacity <= max_rank ? capacity : max_rank + 1;
}

}  // namespace weft::detail
