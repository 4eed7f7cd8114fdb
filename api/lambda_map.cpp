#include "api/compiled_function.hpp"
#include "api/prepared_map.hpp"
#include "api/run_map.hpp"
#include "core/promotion.hpp"
#include "core/support/errors.hpp"
#include "kernels/lists/list_map.hpp"
#include "kernels/map/explain.hpp"
#include "pipeline/plan_details.hpp"
#include "weft/detail/lambda.hpp"

namespace weft::detail {
namespace {

std::string_view call_name(const Lambda& lambda) {
  return lambda.takes_position ? "map_indexed" : "map";
}

void check_lambda_counts(const Lambda& lambda, int outputs, int inputs, const Options& options) {
  check_counts(call_name(lambda), "function",
               {lambda.outputs, lambda.parameters - (lambda.takes_position ? 1 : 0), lambda.takes_position},
               {outputs, inputs, false}, options);
}

Call lambda_call(const Outputs& outputs, const Inputs& inputs, const Lambda& lambda,
                 const Options& options, const Device* device) {
  check_lambda_counts(lambda, outputs.size(), inputs.size(), options);
  return {call_name(lambda), outputs, inputs, lambda.takes_position, device};
}

void check_lambda_types(Problem& problem, const Lambda& lambda) {
  if (problem.selectors > lambda.rows.back().selectors) {
    refuse(call_name(lambda),
           "an operand is indexed or masked, but the function's kernels were built for operands "
           "that are not");
  }
  bind_declared_types(call_name(lambda), problem, lambda.host.dtypes);
}

Problem lambda_problem(const Call& call, const Lambda& lambda) {
  Problem problem = make_problem(call);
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
    code.kernel = load_compiled(device, plan.prebuilt->launch, plan.dependent_launch);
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
  PreparedLambda(KeptLambda kept, const Call& call, const Problem& problem,
                 const MapSetting& setting, const MapPlan& first)
      : KeptLambda(std::move(kept)),
        PreparedMap(call, problem, first, loaded_code(*call.device, lambda, function.get(), first)),
        setting_(setting) {}

  void plan_and_run(const Stream* stream, const Outputs& outputs,
                    const Inputs& inputs) const override {
    const Problem given =
        lambda_problem(lambda_call(outputs, inputs, lambda, {}, &device()), lambda);
    if (stream != nullptr) {
      const MapPlan planned = plan_lambda_map(given, setting_, lambda);
      const bool is_loaded = planned.prebuilt == plan().prebuilt;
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

  void check_types(Problem& whole) const override {
    const int parameters = whole.values() - whole.outputs;
    check_lambda_counts(kept_.lambda, whole.outputs, parameters - (kept_.lambda.takes_position ? 1 : 0),
                        {});
    check_lambda_types(whole, kept_.lambda);
  }
  MapPlan plan(const Problem& problem) const override {
    return plan_lambda_map(problem, setting_, kept_.lambda);
  }
  std::optional<MapPlan> plan_batch(const Problem& row) const override {
    return plan_lambda_batch(row, setting_, kept_.lambda);
  }
  MapCode load(Problem& /*problem*/, const MapPlan& plan, const Device& device,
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
  const Call call = lambda_call(outputs, inputs, lambda, options, &device);
  const MapSetting setting(call.name, device.target(), options);
  if (any_is_list(outputs, inputs)) {
    run_lists<ListMap>(stream, call, LambdaOverLists({lambda, borrowed(function)}, setting));
    return;
  }
  const Problem problem = lambda_problem(call, lambda);
  run_map(call.name, stream, problem, plan_lambda_map(problem, setting, lambda),
          lambda_code(device, lambda, function));
}

Launch prepare_lambda(const Device& device, const Outputs& outputs, const Inputs& inputs,
                      const Lambda& lambda, std::shared_ptr<const void> function,
                      const Options& options) {
  check_runs_on(call_name(lambda), "JitMap", device, lambda.rows[0]);
  const Call call = lambda_call(outputs, inputs, lambda, options, &device);
  const MapSetting setting(call.name, device.target(), options);
  KeptLambda kept{lambda, std::move(function)};
  if (any_is_list(outputs, inputs)) {
    return prepare_lists<ListMap>(call,
                                  std::make_shared<LambdaOverLists>(std::move(kept), setting));
  }
  const Problem problem = lambda_problem(call, lambda);
  check_pointers(call.name, device, problem);
  return Launch(std::make_shared<const PreparedLambda>(std::move(kept), call, problem, setting,
                                                       plan_lambda_map(problem, setting, lambda)));
}

Plan plan_lambda(const Target& target, const Outputs& outputs, const Inputs& inputs,
                 const Lambda& lambda, const Options& options) {
  const Call call = lambda_call(outputs, inputs, lambda, options, nullptr);
  const MapSetting setting(call.name, target, options);
  if (any_is_list(outputs, inputs)) {
    return ListMap(call, target, LambdaOverLists({lambda, nullptr}, setting)).plan();
  }
  const Problem problem = lambda_problem(call, lambda);
  const MapPlan plan = plan_lambda_map(problem, setting, lambda);
  return Plan(std::make_shared<PlanDetails>(
      PlanDetails{.explanation = explain_map(call.name, problem, plan, target),
                  .bytes_moved = bytes_moved(problem),
                  .steps = {step_of(problem, plan, target)}}));
}

}  // namespace weft::detail
