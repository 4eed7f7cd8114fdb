// Makes the graph of a function's gradients from the function's own.
//
// A backward graph starts as a copy of the forward one, so it recomputes whatever it needs from the
// inputs, with the same random numbers. Then come the gradients, from the last node to the first.
// For y = x * w and a cotangent g, those are sum_back(g * w, x) and sum_back(g * x, w). Whether
// such a node adds anything up depends on a call's extents, so `resolve` decides that for each
// call.
#pragma once

#include "fusion/graph/shapes.hpp"
#include "weft/fusion.hpp"

namespace weft::detail::fusion {

/// Returns the number of the forward graph's inputs and cotangents together.
int inputs_of_backward(const Graph& forward);

/// Returns the function that traces the backward graph. `forward` must outlive it. The inputs that
/// have a bit in `gathered_inputs` are as CheckedCall makes them of indexed ones.
/// The `statistics` follow the cotangents. A function that takes some has no derivative of its own.
TracedFunction backward_of(const Graph& forward, u32 gathered_inputs, u32 statistics);

/// Returns a backward graph for one call, with only the nodes that a schedule knows. Throws a
/// NoDerivativeError if the call has an output that cannot be computed.
ShapedGraph resolve(const Graph& graph, const std::vector<Dims>& shapes, const Outputs& outputs,
                    const Inputs& inputs);

}  // namespace weft::detail::fusion
