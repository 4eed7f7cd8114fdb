// Finds a slot in every operand, at one fast division for each axis.
#pragma once

#include "weft/device/operands/arguments.hpp"

namespace weft::detail {

template <class Offset>
WEFT_INLINE i64 to_signed(Offset offset) {
  return static_cast<Conditional<sizeof(Offset) == 4, i32, i64>>(offset);
}

template <class Offset, int Operands>
struct SlotOffsets {
  Offset offset[Operands];
  /// Whether the slot is a whole vector, and not one element that is left over.
  bool whole;
  /// Whether the slot is empty. Peeled rows differ in their number of slots, so some have spares.
  bool idle;

  WEFT_INLINE void advance(u32 steps, const Offset* byte_strides) {
    WEFT_UNROLL
    for (int operand = 0; operand < Operands; ++operand) {
      offset[operand] += steps * byte_strides[operand];
    }
  }
};

/// Returns the element at which a slot starts, in a row whose vectors start after `head` elements.
/// For a spare slot, that is past the row's end.
template <int Vector>
WEFT_INLINE u32 peeled_element(u32 column, u32 row_elements, u32 head, bool& is_whole) {
  const u32 vectors = head < row_elements ? (row_elements - head) / Vector : 0;
  const u32 single = column - vectors;
  is_whole = column < vectors;
  return is_whole ? head + (column * Vector) : single + (single < head ? 0 : vectors * Vector);
}

/// Returns the offsets of `slot`. The rank is `Rank` if the shape fixes it, and else the header's.
template <class Shape, class Offset, int Operands, int Rank>
WEFT_INLINE SlotOffsets<Offset, Operands> locate(
    const MapArguments<Offset, Operands, Rank>& arguments, u32 slot) {
  constexpr int vector = Shape::vector;
  const MapHeader& header = arguments.header;
  SlotOffsets<Offset, Operands> offsets{};
  u32 column = slot;  // NOLINT(misc-const-correctness): it changes where Rank > 1.
  if constexpr (Rank > 1) {
    if (Shape::fixed_rank || header.rank > 1) {
      const auto step_along = [&](const auto& axis) {
        offsets.advance(axis.extent.split(slot), axis.byte_strides);
      };
      column = arguments.axes[0].extent.split(slot);
      if constexpr (Shape::fixed_rank) {
        WEFT_UNROLL
        for (int axis = Rank - 1; axis > 1; --axis) {
          step_along(arguments.axes[axis]);
        }
      } else {
        WEFT_NO_UNROLL
        for (int axis = header.rank - 1; axis > 1; --axis) {
          step_along(arguments.axes[axis]);
        }
      }
      offsets.advance(slot, arguments.axes[1].byte_strides);
    }
  }
  u32 element = 0;
  if (Shape::may_peel && header.peel_mask != 0) {
    const auto row = static_cast<u32>(arguments.operands[0].payload[0] + offsets.offset[0]);
    const u32 head = ((0 - row) & header.peel_mask) >> header.peel_shift;
    element = peeled_element<vector>(column, header.row_elements, head, offsets.whole);
    offsets.idle = element >= header.row_elements;
  } else {
    offsets.whole = vector == 1 || column < header.vectors_per_row;
    const u32 vectors_before = column < header.vectors_per_row ? column : header.vectors_per_row;
    element = column + (vectors_before * (vector - 1));
    if constexpr (Shape::may_spread) {
      element = offsets.whole ? column * header.slot_spacing : element;
    }
  }
  offsets.advance(element, arguments.axes[0].byte_strides);
  return offsets;
}

}  // namespace weft::detail
