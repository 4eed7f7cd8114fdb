#include "weft/jit_reduce.hpp"

#include "core/operand_checks.hpp"
#include "kernels/lines/reducer_lines.hpp"
#include "kernels/reduce/source_reduce.hpp"
#include "pipeline/call.hpp"

namespace weft {

/// Hands each call to the family for its kind of axes.
class detail::JitReducer final : public Function {
 public:
  explicit JitReducer(const std::shared_ptr<const ReducerText>& text)
      : Function(text->user()->entry), over_axes_(text), over_segments_(text) {}

  const ReducerText& text() const { return over_segments_.text(); }
  WorkPointer bind(const Request& request) const override {
    return request.axes.offsets ? over_segments_.bind(request) : over_axes_.bind(request);
  }

 private:
  SourceReduce over_axes_;
  ReducerLines over_segments_;
};

JitReduce::JitReduce(std::string_view entry, std::string_view source)
    : function_(std::make_shared<const detail::JitReducer>(
          detail::ReducerText::of("JitReduce", entry, source))) {}

JitReduce::JitReduce(std::string_view built_in)
    : function_(std::make_shared<const detail::JitReducer>(
          detail::ReducerText::of("JitReduce", built_in))) {}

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
    return detail::of_shape(shape,
                            function_->text().result_dtypes(device, call.inputs, outputs, options));
  });
}

}  // namespace weft
