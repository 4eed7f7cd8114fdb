// What a Fusion remembers: a graph for each signature, its kernels, and its recent layouts.
#pragma once

#include <map>

#include "core/selectors.hpp"
#include "fusion/execution.hpp"
#include "fusion/recent_executions.hpp"
#include "fusion/traced.hpp"

namespace weft::detail::fusion {

class FusionFunction final : public Function {
 public:
  FusionFunction(std::shared_ptr<const std::string> name, TracedFunction function)
      : Function(*name), name_(std::move(name)), function_(std::move(function)) {}
  /// Makes the backward function of `forward`, which has so many inputs if it takes a span. It is
  /// also given these statistics. Without `is_backward`, it is the forward that gives them too.
  FusionFunction(std::shared_ptr<const FusionFunction> forward, std::optional<int> inputs,
                 u32 statistics = 0, bool is_backward = true);

  bool is_backward() const { return is_backward_; }
  WorkPointer bind(const Request& request) const override;
  bool has_stages() const override { return true; }

  /// Returns what `work` gives. If that refuses something, the message starts with this fusion's
  /// name.
  auto with_named_errors(const auto& work) const {
    try {
      return work();
    } catch (ArgumentError& error) {
      put_name_in(error);
      throw;
    }
  }

  /// Traces the function if this signature is new. Where the outputs are not known, pass none.
  const Traced& trace_for(const Outputs& outputs, const Inputs& inputs,
                          u32 gathered_inputs = 0) const;
  const Traced& trace_for(const CheckedCall& call) const {
    return trace_for(call.outputs(), call.inputs(), call.gathered_inputs());
  }
  /// Checks the call, and schedules it if its layouts are new. It compiles nothing.
  std::shared_ptr<const Execution> execution_for(const CheckedCall& call, const Target& target,
                                                 const Options& options, bool may_merge) const;

 private:
  /// All that a schedule depends on.
  using LayoutKey =
      InlineVector<i64, 10 + (max_operands *
                              (1 + (2 * max_rank) + (max_operand_selectors * (1 + max_rank))))>;
  /// All that a stage's source depends on, but for its operands' layouts.
  using StageKey = std::tuple<Stage::Kernel, Program, bool, std::string>;

  /// Changes only the message, so the error keeps its class.
  void put_name_in(ArgumentError& error) const;
  /// Returns the name for its kernels.
  std::string title() const;
  WorkPointer bind_either_way(const Request& request) const;
  /// Returns the forward function's trace for the first of a backward function's inputs.
  const Traced& forward_trace(const Inputs& inputs, u32 gathered_inputs) const;
  TracedFunction function_for(const Inputs& inputs, u32 gathered_inputs) const;
  std::shared_ptr<const Execution> schedule_for(const Traced& traced, const CheckedCall& call,
                                                const Target& target, const Options& options,
                                                bool may_merge) const;
  std::shared_ptr<const Function> function_of(const Graph& graph, const Stage& stage) const;

  std::shared_ptr<const std::string> name_;
  /// A backward function has only an arity here, which is the forward one's, or -1 if a trace
  /// tells.
  TracedFunction function_;
  std::shared_ptr<const FusionFunction> forward_;
  u32 statistics_ = 0;
  bool is_backward_ = false;
  mutable AppendOnlyList<std::unique_ptr<Traced>> traced_;
  /// Is held only to add to the list above, and to read or write the members below.
  mutable ForkSafeMutex mutex_;
  mutable RecentExecutions recent_;
  mutable std::map<StageKey, std::shared_ptr<const Function>> stage_functions_;
  /// Their key is the text of the preamble and the code, and whether it minds the signs of NaNs.
  mutable std::map<std::pair<std::string, bool>, std::shared_ptr<const NestCode>> nest_codes_;
};

}  // namespace weft::detail::fusion
