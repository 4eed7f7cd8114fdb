#include "weft/jit_scan.hpp"

#include "core/operand_checks.hpp"
#include "kernels/lines/reducer_lines.hpp"
#include "pipeline/call.hpp"

namespace weft {

JitScan::JitScan(std::string_view entry, std::string_view source)
    : function_(std::make_shared<const detail::ReducerLines>(
          detail::ReducerText::of("JitScan", entry, source))) {}

JitScan::JitScan(std::string_view built_in)
    : function_(std::make_shared<const detail::ReducerLines>(
          detail::ReducerText::of("JitScan", built_in))) {}

void JitScan::operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                         ScanAxis axis, const Options& options) const {
  detail::run_call(*function_, stream, {outputs, inputs, detail::axes_of(axis), options});
}

Launch JitScan::prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                        ScanAxis axis, const Options& options) const {
  return detail::prepare_call(function_, device, {outputs, inputs, detail::axes_of(axis), options});
}

Plan JitScan::plan(const Target& target, const Outputs& outputs, const Inputs& inputs,
                   ScanAxis axis, const Options& options) const {
  return detail::plan_call(function_, target, {outputs, inputs, detail::axes_of(axis), options});
}

std::vector<ResultType> JitScan::results(const Device& device, const Inputs& inputs, int outputs,
                                         const Options& options) const {
  return detail::with_whole_inputs(function_->name(), inputs, [&](const detail::Call& call) {
    return detail::of_shape(detail::broadcast_inputs(call),
                            function_->text().result_dtypes(device, call.inputs, outputs, options));
  });
}

}  // namespace weft
