// A reduction that is ready to run. Compiled reducers and source text differ only before this.
#pragma once

#include <string_view>

#include "backends/runtime.hpp"
#include "weft/stream.hpp"

namespace weft::detail {

struct Reduction {
  Reduction(const Call& call, const Axes& axes, const Options& options);
  Reduction(std::string_view call, const ReduceProblem& made, const Options& options);

  /// Completes a plan that has its walk, and makes the last checks.
  void bind(const Target& target, ReducerFacts facts);
  /// Does nothing if the outputs are empty.
  void run(const Stream& stream) const;
  /// Of the operands and the caller's workspace.
  void check_pointers(const Device& device) const;

  std::string_view name;
  ReduceProblem problem;
  ReducePlan plan;
  std::optional<Workspace> workspace;
  ReduceCode code{};

 private:
  void take(const Options& options);
};

}  // namespace weft::detail
