#include "api/plan_details.hpp"
#include "api/run_map.hpp"
#include "core/errors.hpp"
#include "core/explain.hpp"
#include "core/promotion.hpp"
#include "weft/detail/lambda.hpp"

namespace weft::detail {
namespace {

std::string_view call_name(const Lambda& lambda) {
  return lambda.indexed ? "map_indexed" : "map";
}

MapProblem lambda_problem(const Outputs& outputs, const Inputs& inputs, const Lambda& lambda,
                          const Options& options, const Device* device) {
  const std::string_view call = call_name(lambda);
  const int expected_inputs = lambda.parameters - (lambda.indexed ? 1 : 0);
  if (inputs.size() != expected_inputs) {
    refuse(call, "the function takes {}{}, but the call has {}", counted(expected_inputs, "input"),
           lambda.indexed ? " after the index" : "", inputs.size());
  }
  if (outputs.size() != lambda.outputs) {
    refuse(call, "the function gives {}, but the call has {}", counted(lambda.outputs, "output"),
           outputs.size());
  }
  if (options.compute_type) {
    refuse(call, "compute_type is for source text; a lambda computes in its parameters' types");
  }
  MapProblem problem = make_problem({call, outputs, inputs, lambda.indexed, device});
  bind_declared_types(call, problem, lambda.host.dtypes);
  return problem;
}

}  // namespace

void run_lambda(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                const Lambda& lambda, const void* function, const Options& options) {
  const std::string_view call = call_name(lambda);
  const Target& target = stream.device().target();
  const bool on_gpu = target.vendor != Vendor::cpu;
  if (on_gpu && lambda.gpu[0].launch == nullptr) {
    refuse(call,
           "the stream is on {}, but the function was built without a GPU compiler; move the call "
           "to a GPU source file, or use a JitMap",
           stream.device().name());
  }
  const MapProblem problem = lambda_problem(outputs, inputs, lambda, options, &stream.device());
  const MapPlan plan =
      plan_lambda_map(problem, target, choose_tuning(call, target, options), lambda.gpu);
  if (problem.count != 0) {
    run_map(call, stream, problem, plan, {on_gpu ? nullptr : &lambda.host, function});
  }
}

Plan plan_lambda(const Target& target, const Outputs& outputs, const Inputs& inputs,
                 const Lambda& lambda, const Options& options) {
  const std::string_view call = call_name(lambda);
  const MapProblem problem = lambda_problem(outputs, inputs, lambda, options, nullptr);
  const MapPlan plan =
      plan_lambda_map(problem, target, choose_tuning(call, target, options), lambda.gpu);
  return Plan(std::make_shared<PlanDetails>(
      PlanDetails{explain_map(call, problem, plan, target), bytes_moved(problem), std::nullopt}));
}

}  // namespace weft::detail
