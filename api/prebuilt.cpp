// What the templates of weft/map.hpp, weft/reduce.hpp and weft/scan.hpp call.
#include "kernels/lines/prebuilt.hpp"
#include "kernels/map/lambda_map.hpp"
#include "kernels/reduce/prebuilt_reduce.hpp"
#include "pipeline/call.hpp"

namespace weft::detail {

void run_lambda(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                const Lambda& lambda, const void* function, const Options& options) {
  run_call(LambdaMap(lambda, borrowed(function)), stream, {outputs, inputs, no_axes, options});
}

Launch prepare_lambda(const Device& device, const Outputs& outputs, const Inputs& inputs,
                      const Lambda& lambda, std::shared_ptr<const void> function,
                      const Options& options) {
  return prepare_call(std::make_shared<const LambdaMap>(lambda, std::move(function)), device,
                      {outputs, inputs, no_axes, options});
}

Plan plan_lambda(const Target& target, const Outputs& outputs, const Inputs& inputs,
                 const Lambda& lambda, const Options& options) {
  return plan_call(std::make_shared<const LambdaMap>(lambda, nullptr), target,
                   {outputs, inputs, no_axes, options});
}

void run_reducer(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                 const Axes& axes, const PrebuiltReducer& prebuilt, const void* reducer,
                 const Options& options) {
  run_call(PrebuiltReduce(prebuilt, borrowed(reducer)), stream, {outputs, inputs, axes, options});
}

Launch prepare_reducer(const Device& device, const Outputs& outputs, const Inputs& inputs,
                       const Axes& axes, const PrebuiltReducer& prebuilt,
                       std::shared_ptr<const void> reducer, const Options& options) {
  return prepare_call(std::make_shared<const PrebuiltReduce>(prebuilt, std::move(reducer)), device,
                      {outputs, inputs, axes, options});
}

Plan plan_reducer(const Target& target, const Outputs& outputs, const Inputs& inputs,
                  const Axes& axes, const PrebuiltReducer& prebuilt, const Options& options) {
  return plan_call(std::make_shared<const PrebuiltReduce>(prebuilt, nullptr), target,
                   {outputs, inputs, axes, options});
}

void run_reducer(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                 const Axes& axes, const PrebuiltLines& prebuilt, const void* reducer,
                 const Options& options) {
  run_call(PrebuiltLineFunction(prebuilt, borrowed(reducer)), stream,
           {outputs, inputs, axes, options});
}

Launch prepare_reducer(const Device& device, const Outputs& outputs, const Inputs& inputs,
                       const Axes& axes, const PrebuiltLines& prebuilt,
                       std::shared_ptr<const void> reducer, const Options& options) {
  return prepare_call(std::make_shared<const PrebuiltLineFunction>(prebuilt, std::move(reducer)),
                      device, {outputs, inputs, axes, options});
}

Plan plan_reducer(const Target& target, const Outputs& outputs, const Inputs& inputs,
                  const Axes& axes, const PrebuiltLines& prebuilt, const Options& options) {
  return plan_call(std::make_shared<const PrebuiltLineFunction>(prebuilt, nullptr), target,
                   {outputs, inputs, axes, options});
}

}  // namespace weft::detail
