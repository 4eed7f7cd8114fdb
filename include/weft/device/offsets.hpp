// Finds a slot in every operand, at one fast division for each axis.
#pragma once

#include "weft/device/map_arguments.hpp"

namespace weft::detail {

template <class Offset>
WEFT_INLINE i64 to_signed(Offset offset) {
  return static_cast<Conditional<sizeof(Offset) == 4, i32, i64>>(offset);
}

template <class Offset, int Operands>
struct SlotOffsets {
  Offset offset[Operands];
  /// The slot's place in its row.
  u32 column;

  WEFT_INLINE void advance(u32 steps, const Offset* byte_strides) {
    WEFT_UNROLL
    for (int operand = 0; operand < Operands; ++operand) {
      offset[operand] += steps * byte_strides[operand];
    }
  }
};

/// With `FixedRank` the rank is `Rank`; without, it is the header's, and `Rank` is its bound.
template <int Vector, bool FixedRank, class Offset, int Operands, int Rank>
WEFT_INLINE SlotOffsets<Offset, Operands> locate(
    const MapArguments<Offset, Operands, Rank>& arguments, u32 slot) {
  SlotOffsets<Offset, Operands> offsets{{}, slot};
  if constexpr (Rank > 1) {
    if (FixedRank || arguments.header.rank > 1) {
      const auto step_along = [&](const auto& axis) {
        offsets.advance(axis.extent.split(slot), axis.byte_strides);
      };
      offsets.column = arguments.axes[0].extent.split(slot);
      if constexpr (FixedRank) {
        WEFT_UNROLL
        for (int axis = Rank - 1; axis > 1; --axis) {
          step_along(arguments.axes[axis]);
        }
      } else {
        WEFT_NO_UNROLL
        for (int axis = arguments.header.rank - 1; axis > 1; --axis) {
          step_along(arguments.axes[axis]);
        }
      }
      offsets.advance(slot, arguments.axes[1].byte_strides);
    }
  }
  const u32 vectors = arguments.header.vectors_per_row;
  const u32 vectors_before = offsets.column < vectors ? offsets.column : vectors;
  offsets.advance(offsets.column + (vectors_before * (Vector - 1)), arguments.axes[0].byte_strides);
  return offsets;
}

}  // namespace weft::detail
