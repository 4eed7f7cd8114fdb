#include "api/compiled_function.hpp"
#include "api/plan_details.hpp"
#include "api/prepared_map.hpp"
#include "api/run_map.hpp"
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
  check_counts(call, "function",
               {lambda.outputs, lambda.parameters - (lambda.indexed ? 1 : 0), lambda.indexed},
               {outputs.size(), inputs.size(), false}, options);
  MapProblem problem = make_problem({call, outputs, inputs, lambda.indexed, device});
  bind_declared_types(call, problem, lambda.host.dtypes);
  return problem;
}

MapCode lambda_code(const Device& device, const Lambda& lambda, const void* function) {
  return {device.is_gpu() ? nullptr : &lambda.host, function};
}

MapCode loaded_code(const Device& device, const Lambda& lambda, const void* function,
                    const MapPlan& plan) {
  MapCode code = lambda_code(device, lambda, function);
  if (device.is_gpu()) {
    code.kernel = load_compiled(device, plan.lambda_kernel->launch, plan.dependent_launch);
  }
  return code;
}

/// What a prepared lambda's code points into. It is a base, so that it is made first.
struct KeptLambda {
  Lambda lambda;
  std::shared_ptr<const void> function;
};

/// All of its kernels are in the program, so it serves whatever a plain call would.
class PreparedLambda final : private KeptLambda, public PreparedMap {
 public:
  PreparedLambda(KeptLambda kept, const MapCall& call, const MapProblem& problem,
                 const MapSetting& setting, const MapPlan& first)
      : KeptLambda(std::move(kept)),
        PreparedMap(call, problem, first, loaded_code(*call.device, lambda, function.get(), first)),
        setting_(setting) {}

  void plan_and_run(const Stream* stream, const Outputs& outputs,
                    const Inputs& inputs) const override {
    const MapProblem given = lambda_problem(outputs, inputs, lambda, {}, &device());
    if (stream != nullptr) {
      const MapPlan planned = plan_lambda_map(given, setting_, lambda);
      const bool is_loaded = planned.lambda_kernel == plan().lambda_kernel;
      run_map(name(), *stream, given, planned,
              is_loaded ? code() : lambda_code(device(), lambda, function.get()));
    }
  }

 private:
  MapSetting setting_;
};

}  // namespace

void run_lambda(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                const Lambda& lambda, const void* function, const Options& options) {
  const std::string_view call = call_name(lambda);
  const Device& device = stream.device();
  check_runs_on(call, "JitMap", device, lambda.rows[0]);
  const MapProblem problem = lambda_problem(outputs, inputs, lambda, options, &device);
  const MapPlan plan = plan_lambda_map(problem, MapSetting(call, device.target(), options), lambda);
  run_map(call, stream, problem, plan, lambda_code(device, lambda, function));
}

Launch prepare_lambda(const Device& device, const Outputs& outputs, const Inputs& inputs,
                      const Lambda& lambda, std::shared_ptr<const void> function,
                      const Options& options) {
  const std::string_view call = call_name(lambda);
  check_runs_on(call, "JitMap", device, lambda.rows[0]);
  const MapProblem problem = lambda_problem(outputs, inputs, lambda, options, &device);
  check_pointers(call, device, problem);
  const MapSetting setting(call, device.target(), options);
  return Launch(std::make_shared<const PreparedLambda>(
      KeptLambda{lambda, std::move(function)},
      MapCall{call, outputs, inputs, lambda.indexed, &device}, problem, setting,
      plan_lambda_map(problem, setting, lambda)));
}

Plan plan_lambda(const Target& target, const Outputs& outputs, const Inputs& inputs,
                 const Lambda& lambda, const Options& options) {
  const std::string_view call = call_name(lambda);
  const MapProblem problem = lambda_problem(outputs, inputs, lambda, options, nullptr);
  const MapPlan plan = plan_lambda_map(problem, MapSetting(call, target, options), lambda);
  return Plan(std::make_shared<PlanDetails>(
      PlanDetails{explain_map(call, problem, plan, target), bytes_moved(problem), {}, nullptr}));
}

}  // namespace weft::detail
