// What a forward call keeps for its backward.
//
// A statistic is the result of one of the forward graph's reductions. A backward that is given it
// need not go over the reduced elements twice. A set of statistics has a bit for each.
#pragma once

#include "fusion/graph/graph.hpp"
#include "weft/fusion.hpp"

namespace weft::detail::fusion {

/// Returns the nodes of a set of statistics.
std::vector<int> statistics_in(const Graph& forward, u32 statistics);

/// Returns the function that gives the forward's results, and then those statistics in their
/// compute types. `forward` must outlive it.
TracedFunction with_statistics(const Graph& forward, u32 statistics);

struct BackwardReads {
  /// Has a bit for each input whose elements are read. Of the others, only the shapes are needed.
  u32 inputs;
  /// The statistics that would be read if all were given.
  u32 statistics;
};

/// Says what the gradients of the inputs that have a bit in `wanted` are computed from.
BackwardReads reads_of_backward(const Graph& forward, const Inputs& inputs, u32 wanted);

}  // namespace weft::detail::fusion
