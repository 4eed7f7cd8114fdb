#include "weft/jit_reduce.hpp"

#include "core/operand_checks.hpp"
#include "jit/tokens.hpp"
#include "kernels/reduce/source_reduce.hpp"
#include "pipeline/call.hpp"

namespace weft {

JitReduce::JitReduce(std::string_view entry, std::string_view source) {
  const auto user = std::make_shared<const detail::UserSource>("JitReduce", entry, source);
  function_ = std::make_shared<const detail::SourceReduce>(
      user, detail::may_mention(user->text, {"Index", "ArgMax", "ArgMin"}));
}

JitReduce::JitReduce(std::string_view built_in)
    : function_(
          std::make_shared<const detail::SourceReduce>(detail::BuiltInReducer::named(built_in))) {}

void JitReduce::operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                           const Axes& axes, const Options& options) const {
  detail::run_call(*function_, stream, {outputs, inputs, axes, options});
}

Launch JitReduce::prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                          const Axes& axes, const Options& options) const {
  return detail::prepare_call(function_, device, {outputs, inputs, axes, options});
}

Plan JitReduce::plan(const Target& target, const Outputs& outputs, const Inputs& inputs,
                     const Axes& axes, const Options& options) const {
  return detail::plan_call(function_, target, {outputs, inputs, axes, options});
}

std::vector<ResultType> JitReduce::results(const Device& device, const Inputs& inputs,
                                           const Axes& axes, KeepDims keep, int outputs,
                                           const Options& options) const {
  return detail::with_whole_inputs(function_->name(), inputs, [&](const detail::Call& call) {
    const Dims shape = detail::reduced_shape(call, axes, keep);
    return detail::of_shape(shape, function_->result_dtypes(device, call.inputs, outputs, options));
  });
}

}  // namespace weft
