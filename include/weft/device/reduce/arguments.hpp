// What the host hands to a reduction's kernels.
//
// A team of threads takes an item: one slot of the outputs, and one part of what is reduced into
// it. A vector lies either along the reduced axes, so that a slot is one output, or across the
// outputs, so that a thread has an accumulator for each. With several parts, each team leaves its
// total in the workspace, and a second launch combines those.
#pragma once

#include "weft/device/operands/arguments.hpp"

namespace weft::detail {

inline constexpr int reduce_block_threads = 256;

/// The vectors that a thread asks for before it waits, where there is one input.
WEFT_INLINE constexpr int lone_input_unroll(int vector, int element_bytes) {
  return vector * element_bytes <= widest_access ? 4 : 2;
}

/// How a block's threads form teams.
struct TeamLayout {
  /// Splits a thread's index, by `size` where a team's threads are neighbours, else by `per_block`.
  Divider inner;
  u32 size;
  u32 per_block;
  u32 are_neighbours;
  u32 wave_size;
  /// In the whole launch.
  u32 items;
};

/// What is reduced into one slot is so many vectors, and so many elements left over.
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
  /// Along axis 0, from one vector's first element to the next's, and in all of a row's vectors.
  u32 slot_spacing;
  u32 row_vector_elements;
  /// As in MapHeader, but for input 0.
  u32 peel_mask;
  u32 peel_shift;
  /// The reduced axes come first. There is at least one of each kind.
  i32 reduced_rank;
  i32 rank;
  Dependence dependence;
  /// In the launch that combines the partial totals, how many an output has. Else 0.
  u32 parts_to_combine;
  /// They are ordered by part, lane and slot. 0 where there is only one part.
  u64 partials;
  i64 reduced_count;
};

/// The outputs, the inputs, then the index. ReduceLaunches writes this layout.
template <int Operands, int Rank>
struct ReduceArguments {
  struct Axis {
    i64 byte_strides[Operands];
    /// Reduced axis 0 has its own in the header.
    Divider extent;
  };

  ReduceHeader header;
  OperandArgument operands[Operands];
  /// From one element of a vector to the next.
  i64 lane_strides[Operands];
  Axis axes[Rank];
};

/// The most axes that fit in a kernel's arguments beside `other_bytes`. One more than a view has
/// stands in for a kind that is missing.
WEFT_INLINE constexpr int reduce_rank_capacity(int operands, int other_bytes) {
  const auto fixed =
      static_cast<int>(sizeof(ReduceHeader) + (operands * (sizeof(OperandArgument) + sizeof(i64))));
  const int capacity = (max_argument_bytes - fixed - other_bytes) / axis_bytes(operands, true);
  return capacity <= max_rank ? capacity : max_rank + 1;
}

}  // namespace weft::detail
