// Finds a slot in every operand, at one fast division for each axis.
#pragma once

#include "weft/device/map_arguments.hpp"

namespace weft::detail {

/// `Offset` is `u32` where every byte offset fits 32 signed bits, else `u64`. Both wrap, which is
/// how negative strides work.
template <class Offset, int Operands>
struct SlotOffsets {
  Offset offset[Operands];
  /// A vector, and not one element of a tail.
  bool whole;

  WEFT_INLINE u64 address(int operand, u64 base) const {
    using Signed = Conditional<sizeof(Offset) == 4, i32, i64>;
    return base + static_cast<u64>(static_cast<i64>(static_cast<Signed>(offset[operand])));
  }

  WEFT_INLINE void advance(u32 steps, const i64* byte_strides) {
    WEFT_UNROLL
    for (int operand = 0; operand < Operands; ++operand) {
      offset[operand] += steps * static_cast<Offset>(byte_strides[operand]);
    }
  }
};

/// With `FixedRank` the rank is `Rank`; without, it is the header's, and `Rank` is its bound.
template <class Offset, int Vector, bool FixedRank, int Operands, int Rank>
WEFT_INLINE SlotOffsets<Offset, Operands> locate(const MapArguments<Operands, Rank>& arguments,
                                                 u32 slot) {
  const int last = (FixedRank ? Rank : arguments.header.rank) - 1;
  const u32 column = last == 0 ? slot : arguments.axes[0].header.divider.split(slot);
  const u32 vectors = arguments.header.vectors_per_row;

  SlotOffsets<Offset, Operands> offsets{};
  offsets.whole = Vector == 1 || column < vectors;
  offsets.advance(column + ((offsets.whole ? column : vectors) * (Vector - 1)),
                  arguments.axes[0].byte_strides);
  if constexpr (FixedRank) {
    WEFT_UNROLL
    for (int axis = 1; axis < Rank; ++axis) {
      offsets.advance(axis == last ? slot : arguments.axes[axis].header.divider.split(slot),
                      arguments.axes[axis].byte_strides);
    }
  } else {
    WEFT_NO_UNROLL
    for (int axis = 1; axis <= last; ++axis) {
      offsets.advance(arguments.axes[axis].header.divider.split(slot),
                      arguments.axes[axis].byte_strides);
    }
  }
  return offsets;
}

}  // namespace weft::detail
