#include "api/compiled_function.hpp"
#include "api/lists/list_map.hpp"
#include "api/plan_details.hpp"
#include "api/prepared_map.hpp"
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

void check_lambda_counts(const Lambda& lambda, int outputs, int inputs, const Options& options) {
  check_counts(call_name(lambda), "function",
               {lambda.outputs, lambda.parameters - (lambda.indexed ? 1 : 0), lambda.indexed},
               {outputs, inputs, false}, options);
}

MapCall lambda_call(const Outputs& outputs, const Inputs& inputs, const Lambda& lambda,
                    const Options& options, const Device* device) {
  check_lambda_counts(lambda, outputs.size(), inputs.size(), options);
  return {call_name(lambda), outputs, inputs, lambda.indexed, device};
}

void check_lambda_types(MapProblem& problem, const Lambda& lambda) {
  if (problem.selectors > lambda.rows.back().selectors) {
    refuse(call_name(lambda),
           "an operand is indexed or masked, but the function's kernels were built for operands "
           "that are not");
  }
  bind_declared_types(call_name(lambda), problem, lambda.host.dtypes);
}

MapProblem lambda_problem(const MapCall& call, const Lambda& lambda) {
  MapProblem problem = make_problem(call);
  check_lambda_types(problem, lambda);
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
    const MapProblem given =
        lambda_problem(lambda_call(outputs, inputs, lambda, {}, &device()), lambda);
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

class LambdaOverLists final : public ListMap::Form {
 public:
  LambdaOverLists(KeptLambda kept, const MapSetting& setting)
      : kept_(std::move(kept)), setting_(setting) {}

  void check_types(MapProblem& whole) const override {
    const int parameters = whole.values() - whole.outputs;
    check_lambda_counts(kept_.lambda, whole.outputs, parameters - (kept_.lambda.indexed ? 1 : 0),
                        {});
    check_lambda_types(whole, kept_.lambda);
  }
  MapPlan plan(const MapProblem& problem) const override {
    return plan_lambda_map(problem, setting_, kept_.lambda);
  }
  std::optional<MapPlan> plan_batch(const MapProblem& row) const override {
    return plan_lambda_batch(row, setting_, kept_.lambda);
  }
  MapCode load(MapProblem& /*problem*/, const MapPlan& plan, const Device& device,
               Compiling /*compiling*/) const override {
    return loaded_code(device, kept_.lambda, kept_.function.get(), plan);
  }

 private:
  KeptLambda kept_;
  MapSetting setting_;
};

}  // namespace

void run_lambda(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                const Lambda& lambda, const void* function, const Options& options) {
  const Device& device = stream.device();
  check_runs_on(call_name(lambda), "JitMap", device, lambda.rows[0]);
  const MapCall call = lambda_call(outputs, inputs, lambda, options, &device);
  const MapSetting setting(call.name, device.target(), options);
  if (any_is_list(outputs, inputs)) {
    run_lists<ListMap>(stream, call, LambdaOverLists({lambda, borrowed(function)}, setting));
    return;
  }
  const MapProblem problem = lambda_problem(call, lambda);
  run_map(call.name, stream, problem, plan_lambda_map(problem, setting, lambda),
          lambda_code(device, lambda, function));
}

Launch prepare_lambda(const Device& device, const Outputs& outputs, const Inputs& inputs,
                      const Lambda& lambda, std::shared_ptr<const void> function,
                      const Options& options) {
  check_runs_on(call_name(lambda), "JitMap", device, lambda.rows[0]);
  const MapCall call = lambda_call(outputs, inputs, lambda, options, &device);
  const MapSetting setting(call.name, device.target(), options);
  KeptLambda kept{lambda, std::move(function)};
  if (any_is_list(outputs, inputs)) {
    return prepare_lists<ListMap>(call,
                                  std::make_shared<LambdaOverLists>(std::move(kept), setting));
  }
  const MapProblem problem = lambda_problem(call, lambda);
  check_pointers(call.name, device, problem);
  return Launch(std::make_shared<const PreparedLambda>(std::move(kept), call, problem, setting,
                                                       plan_lambda_map(problem, setting, lambda)));
}

Plan plan_lambda(const Target& target, const Outputs& outputs, const Inputs& inputs,
                 const Lambda& lambda, const Options& options) {
  const MapCall call = lambda_call(outputs, inputs, lambda, options, nullptr);
  const MapSetting setting(call.name, target, options);
  if (any_is_list(outputs, inputs)) {
    return ListMap(call, target, LambdaOverLists({lambda, nullptr}, setting)).plan();
  }
  const MapProblem problem = lambda_problem(call, lambda);
  const MapPlan plan = plan_lambda_map(problem, setting, lambda);
  return Plan(std::make_shared<PlanDetails>(
      PlanDetails{.explanation = explain_map(call.name, problem, plan, target),
                  .bytes_moved = bytes_moved(problem),
                  .steps = {step_of(problem, plan, target)}}));
}

}  // namespace weft::detail
