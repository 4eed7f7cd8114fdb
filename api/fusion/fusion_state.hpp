// What a Fusion remembers: a graph for each signature, its kernels, and its recent layouts.
#pragma once

#include <array>
#include <map>
#include <mutex>

#include "api/fusion/call_checks.hpp"
#include "api/fusion/execution.hpp"
#include "core/selectors.hpp"
#include "core/signature.hpp"
#include "jit/append_only_list.hpp"
#include "weft/fusion.hpp"

namespace weft::detail {

class FusionState {
 public:
  explicit FusionState(TracedFunction function) : function_(std::move(function)) {}

  /// Null if this signature is new. It takes no lock.
  const fusion::Graph* known_graph(const Inputs& inputs) const;
  /// Traces, if this signature is new.
  const fusion::Graph& graph_for(const Inputs& inputs);

  /// Checks the call, and schedules it if its layouts are new. It compiles nothing.
  std::shared_ptr<const fusion::Execution> execution_for(const fusion::CheckedCall& call,
                                                         const Target& target,
                                                         const Options& options);

 private:
  /// All that a schedule depends on.
  using LayoutKey =
      InlineVector<i64, 3 + (max_operands *
                             (1 + (2 * max_rank) + (max_operand_selectors * (1 + max_rank))))>;

  struct Traced {
    InputSignature signature;
    fusion::Graph graph;
  };
  struct Recent {
    std::vector<i64> key;
    std::shared_ptr<const fusion::Execution> execution;
  };

  std::shared_ptr<const fusion::StageKernel> kernel_of(const fusion::Graph& graph,
                                                       const fusion::Stage& stage);

  TracedFunction function_;
  std::mutex trace_mutex_;
  AppendOnlyList<Traced> traced_;
  /// Held only to read or write the two below.
  std::mutex mutex_;
  std::array<Recent, 256> recent_;
  std::map<std::string, std::shared_ptr<const fusion::StageKernel>> kernels_;
};

}  // namespace weft::detail
