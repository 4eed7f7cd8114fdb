// A graph's extents for one call, and what its views do to a layout.
#pragma once

#include "core/internal.hpp"
#include "fusion/graph/graph.hpp"

namespace weft::detail::fusion {

/// A View of bytes with no memory stands for any buffer's layout: its address is the offset, and
/// like its strides counts elements.
inline View layout_of(const Dims& shape) {
  return {nullptr, DType::u8, shape};
}
inline View layout_of(const Dims& shape, const Dims& strides) {
  return {nullptr, DType::u8, shape, strides};
}
inline i64 offset_of(const View& layout) {
  return static_cast<i64>(Internal::address(layout));
}

/// Whether each element of the two is at the same offset.
bool is_same_layout(const View& a, const View& b);

/// `shape` with an extent of 1 on each axis in `mask`.
Dims with_ones(const Dims& shape, i64 mask);

Dims without_axes(const Dims& shape, i64 mask);

/// For each node. Refuses shapes that an operation does not take.
std::vector<Dims> infer_shapes(const Graph& graph, const Inputs& inputs);

/// `layout` is of the operand of a view whose own shape is `shape`. Nothing if a reshape would need
/// a copy.
std::optional<View> apply_view(const Node& view, const Dims& shape, const View& layout);

}  // namespace weft::detail::fusion
