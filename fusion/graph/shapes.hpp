// A graph's extents for one call, and what its views do to a layout.
#pragma once

#include "core/broadcast.hpp"
#include "core/internal.hpp"
#include "fusion/graph/graph.hpp"

namespace weft::detail::fusion {

/// Returns each node's shape. Refuses shapes that an operation does not take.
std::vector<Dims> infer_shapes(const Graph& graph, const Inputs& inputs);

/// `layout` is of the operand of a view whose own shape is `shape`. Nothing if a reshape would need
/// a copy.
std::optional<BufferLayout> apply_view(const Node& view, const Dims& shape,
                                       const BufferLayout& layout);

}  // namespace weft::detail::fusion
