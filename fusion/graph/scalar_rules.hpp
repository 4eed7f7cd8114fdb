// Checks a graph's ScalarRules. A kernel computes with scalars too, but it could not report one
// that wraps or is out of range, so the host works out the few that have a rule before any kernel
// runs.
#pragma once

#include <functional>
#include <span>

#include "fusion/graph/graph.hpp"

namespace weft::detail::fusion {

class ScalarRules {
 public:
  /// Gives the type that a rule of the kind `fits_parameter` is about, or nothing to skip the rule.
  using ParameterType = std::function<std::optional<DType>(const ScalarRule&)>;

  explicit ScalarRules(const Graph& graph);

  /// Returns the extents that the rules depend on, from the shape of each of the graph's nodes.
  std::vector<i64> extents_in(const Graph& graph, const std::vector<Dims>& shapes) const;

  /// Throws an ArgumentError that names the scalar, unless every rule holds.
  void check(const Graph& graph, const Inputs& inputs, std::span<const i64> extents,
             const ParameterType& parameter_type) const;

 private:
  struct Step {
    int node;
    /// Is null for an input, an extent or a constant.
    Evaluator function;
  };

  /// These are in the graph's order, and leave out any node that is made of complex numbers.
  std::vector<Step> steps_;
  /// For each of the graph's nodes, its step or -1.
  std::vector<int> step_of_;
};

}  // namespace weft::detail::fusion
