// What a Fusion remembers: a graph for each signature, its kernels, and its recent layouts.
#pragma once

#include <array>
#include <map>
#include <mutex>

#include "core/selectors.hpp"
#include "core/signature.hpp"
#include "core/support/append_only_list.hpp"
#include "fusion/call_checks.hpp"
#include "fusion/execution.hpp"
#include "fusion/traced.hpp"
#include "weft/fusion.hpp"

namespace weft::detail {

class FusionState {
 public:
  explicit FusionState(TracedFunction function) : function_(std::move(function)) {}

  /// Null if this signature is new. It takes no lock. Where the outputs are not known, pass none.
  const fusion::Traced* known_trace(const Outputs& outputs, const Inputs& inputs) const;
  /// Traces, if this signature is new.
  const fusion::Traced& trace_for(const Outputs& outputs, const Inputs& inputs);

  /// Checks the call, and schedules it if its layouts are new. It compiles nothing.
  std::shared_ptr<const fusion::Execution> execution_for(const fusion::CheckedCall& call,
                                                         const Target& target,
                                                         const Options& options);

 private:
  /// All that a schedule depends on.
  using LayoutKey =
      InlineVector<i64, 3 + (max_operands *
                             (1 + (2 * max_rank) + (max_operand_selectors * (1 + max_rank))))>;

  struct Recent {
    std::vector<i64> key;
    std::shared_ptr<const fusion::Execution> execution;
  };

  fusion::Traced* find_trace(const InputSignature& signature, DType usual_float) const;
  std::shared_ptr<const fusion::Execution> schedule_for(const fusion::Traced& traced,
                                                        const fusion::CheckedCall& call,
                                                        const Target& target,
                                                        const Options& options);
  std::shared_ptr<const fusion::StageKernel> kernel_of(const fusion::Graph& graph,
                                                       const fusion::Stage& stage);

  TracedFunction function_;
  AppendOnlyList<std::unique_ptr<fusion::Traced>> traced_;
  /// Held only to add to the list above, and to read or write the two below.
  ForkSafeMutex mutex_;
  std::array<Recent, 256> recent_;
  std::map<std::string, std::shared_ptr<const fusion::StageKernel>> kernels_;
};

}  // namespace weft::detail
