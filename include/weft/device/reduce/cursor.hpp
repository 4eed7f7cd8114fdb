#pragma once

#include "weft/device/reduce/arguments.hpp"

namespace weft::detail {

/// Holds the address of one position in every operand.
template <int Operands, int Rank, class Header = ReduceHeader>
struct Cursor {
  using Arguments = ReduceArguments<Operands, Rank, Header>;

  u64 address[Operands];

  static WEFT_INLINE Cursor at_origin(const Arguments& arguments) {
    Cursor cursor;
    WEFT_UNROLL
    for (int operand = 0; operand < Operands; ++operand) {
      cursor.address[operand] = arguments.operands[operand].payload[0];
    }
    return cursor;
  }

  static WEFT_INLINE Cursor at_kept_slot(const Arguments& arguments, u32 slot) {
    Cursor cursor = at_origin(arguments);
    cursor.enter(arguments, arguments.header.reduced_rank, arguments.header.rank, slot);
    return cursor;
  }

  template <class Steps>
  WEFT_INLINE void advance(Steps steps, const i64* byte_strides) {
    WEFT_UNROLL
    for (int operand = 0; operand < Operands; ++operand) {
      address[operand] += steps * static_cast<u64>(byte_strides[operand]);
    }
  }

  /// Goes to `position` in the axes from `first` up to `end`.
  WEFT_INLINE void enter(const Arguments& arguments, int first, int end, u32 position) {
    WEFT_NO_UNROLL
    for (int axis = first; axis < end - 1; ++axis) {
      advance(arguments.axes[axis].extent.split(position), arguments.axes[axis].byte_strides);
    }
    advance(position, arguments.axes[end - 1].byte_strides);
  }

  WEFT_INLINE Place place(const Arguments& arguments, int operand, bool whole) const {
    return {arguments.operands[operand], address[operand], arguments.lane_strides[operand], whole};
  }
};

}  // namespace weft::detail
