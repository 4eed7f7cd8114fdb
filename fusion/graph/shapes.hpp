// A graph's extents for one call, and what its views do to a layout.
#pragma once

#include "core/broadcast.hpp"
#include "core/internal.hpp"
#include "fusion/graph/extents.hpp"
#include "fusion/graph/graph.hpp"

namespace weft::detail::fusion {

struct ShapedGraph {
  Graph graph;
  std::vector<Dims> shapes;
};

/// Returns each node's shape. Refuses shapes that an operation does not take.
std::vector<Dims> infer_shapes(const Graph& graph, const Inputs& inputs);

/// Traces a function that makes a changed copy of a graph whose rules have been checked.
ShapedGraph retraced(const std::function<Values(std::span<const Value>)>& function,
                     const Inputs& inputs);

/// Element `i` of a slice along `axis` is element `first + i * step` of its operand.
struct SliceSteps {
  int axis;
  i64 first;
  i64 step;
};

/// Node `id` is a Slice or a Split. With under two elements its step is given as 1, and with none
/// its first position as 0.
SliceSteps steps_of(const Graph& graph, const std::vector<Dims>& shapes, int id);

/// Applies the view `id` to a layout of its operand. Returns nothing if that would need a copy.
std::optional<BufferLayout> apply_view(const Graph& graph, const std::vector<Dims>& shapes, int id,
                                       const BufferLayout& layout);

/// Returns nothing if the layout cannot take that shape without a copy.
std::optional<BufferLayout> try_reshape(const BufferLayout& layout, const Dims& shape);

}  // namespace weft::detail::fusion
