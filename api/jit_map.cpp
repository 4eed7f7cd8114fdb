#include "weft/jit_map.hpp"

#include "core/operand_checks.hpp"
#include "kernels/map/source_map.hpp"
#include "pipeline/call.hpp"

namespace weft {

JitMap::JitMap(std::string_view entry, std::string_view source)
    : function_(std::make_shared<const detail::SourceMap>(
          std::make_shared<const detail::UserSource>("JitMap", entry, source))) {}

void JitMap::operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                        const Options& options) const {
  detail::run_call(*function_, stream, {outputs, inputs, detail::no_axes, options});
}

Launch JitMap::prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                       const Options& options) const {
  return detail::prepare_call(function_, device, {outputs, inputs, detail::no_axes, options});
}

Plan JitMap::plan(const Target& target, const Outputs& outputs, const Inputs& inputs,
                  const Options& options) const {
  return detail::plan_call(function_, target, {outputs, inputs, detail::no_axes, options});
}

std::vector<ResultType> JitMap::results(const Device& device, const Inputs& inputs, int outputs,
                                        const Options& options) const {
  return detail::with_whole_inputs(function_->name(), inputs, [&](const detail::Call& call) {
    const Dims shape = detail::broadcast_inputs(call);
    return detail::of_shape(shape,
                            function_->results().dtypes(device, call.inputs, outputs, options));
  });
}

}  // namespace weft
