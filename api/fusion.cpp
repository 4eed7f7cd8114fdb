#include "weft/fusion.hpp"

#include "fusion/fusion_function.hpp"
#include "fusion/graph/shapes.hpp"
#include "pipeline/call.hpp"

namespace weft {

std::shared_ptr<const detail::fusion::FusionFunction> Fusion::make_function(
    std::string_view name, detail::TracedFunction function) {
  return std::make_shared<const detail::fusion::FusionFunction>(
      std::make_shared<const std::string>(name.empty() ? detail::fusion::fusion_name : name),
      std::move(function));
}

void Fusion::operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                        const Options& options) const {
  detail::run_call(*function_, stream, {outputs, inputs, detail::no_axes, options});
}

Launch Fusion::prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                       const Options& options) const {
  return detail::prepare_call(function_, device, {outputs, inputs, detail::no_axes, options});
}

Plan Fusion::plan(const Target& target, const Outputs& outputs, const Inputs& inputs,
                  const Options& options) const {
  return detail::plan_call(function_, target, {outputs, inputs, detail::no_axes, options});
}

std::vector<ResultType> Fusion::results(const Inputs& inputs) const {
  const auto find = [&](const detail::Call& call) {
    const detail::fusion::Graph& graph = function_->trace_for(out(), call.inputs).graph();
    const std::vector<Dims> shapes = infer_shapes(graph, call.inputs);
    std::vector<ResultType> types;
    types.reserve(graph.outputs.size());
    for (const int id : graph.outputs) {
      types.push_back({graph.nodes[id].dtype, shapes[id]});
    }
    return types;
  };
  return function_->with_named_errors(
      [&] { return detail::with_whole_inputs(function_->name(), inputs, find); });
}

Fusion Fusion::vjp(std::optional<int> inputs) const {
  Fusion backward = *this;
  backward.function_ = std::make_shared<const detail::fusion::FusionFunction>(function_, inputs);
  return backward;
}

std::int64_t Fusion::draws(const Inputs& inputs) const {
  return function_->with_named_errors(
      [&] { return function_->trace_for(out(), inputs).graph().draws; });
}

}  // namespace weft
