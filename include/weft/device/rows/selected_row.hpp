// A row kernel's selectors, which are the same all along a row.
#pragma once

#include "weft/device/operands/selection.hpp"
#include "weft/device/reduce/cursor.hpp"

namespace weft::detail {

template <class Shape, class Policies>
using RowCursor = Cursor<Policies::size + Shape::selectors, Shape::rank>;

/// Moves a row's indexed operands, and returns whether any of its outputs is written.
template <class Shape, class Policies>
WEFT_INLINE bool select_row(const typename RowCursor<Shape, Policies>::Arguments& arguments,
                            RowCursor<Shape, Policies>& start,
                            Selection<Shape::selectors>& selection) {
  const OperandArgument* selectors = arguments.operands + Policies::size;
  selection.read(selectors, [&](int i) { return start.address[Policies::size + i]; });
  selection.decide(selectors);
  WEFT_UNROLL
  for (int i = 0; i < Policies::size; ++i) {
    start.address[i] += selection.shift(arguments.operands[i]);
  }
  return selection.keeps_any(arguments.operands, Shape::outputs);
}

}  // namespace weft::detail
