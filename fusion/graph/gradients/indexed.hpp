// A backward graph reads an indexed input by a gather, which any number of kernels may follow.
//
// Where an index is out of range, the forward function writes none of the outputs that depend on
// it. So nothing may get a gradient from there, and the copy of the forward graph masks those
// places.
#pragma once

#include "fusion/graph/trace.hpp"

namespace weft::detail::fusion {

struct IncludedGraph {
  /// The backward function's own inputs, with the picked elements in place of each table.
  Values inputs;
  /// The nodes of the forward graph's outputs.
  std::vector<int> outputs;
};

/// Copies `forward` into a trace whose inputs are `given`. Those that have a bit in
/// `gathered_inputs` are tables, and their indices come last.
IncludedGraph include_with_gathers(Trace& trace, const Graph& forward, std::span<const Value> given,
                                   u32 gathered_inputs);

}  // namespace weft::detail::fusion
