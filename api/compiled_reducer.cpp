#include "weft/detail/compiled_reducer.hpp"

#include "api/compiled_function.hpp"
#include "api/plan_details.hpp"
#include "api/prepared_reduce.hpp"
#include "core/errors.hpp"
#include "core/promotion.hpp"
#include "core/reduce/reduce_explain.hpp"

namespace weft::detail {
namespace {

constexpr std::string_view reduce_name = "reduce";

/// Everything after the checks that all reductions share.
void plan_compiled(Reduction& reduction, const CompiledReducer& compiled, const void* reducer,
                   const Target& target, const Options& options) {
  ReduceProblem& problem = reduction.problem;
  const int inputs = problem.operands.size() - problem.outputs - (compiled.indexed ? 1 : 0);
  check_counts(reduce_name, "reducer", {compiled.outputs, compiled.inputs, false},
               {problem.outputs, inputs, false}, options);
  for (int i = inputs - compiled.finish_scalars; i < inputs; ++i) {
    if (problem.operands[problem.outputs + i].is_tensor()) {
      refuse(reduce_name, "input {} is a tensor, but finish takes it too, so it must be a scalar",
             i);
    }
  }
  bind_declared_types(reduce_name, problem, compiled.host.dtypes);
  reduction.code = {&compiled.host, {}, {}, reducer};
  if (target.vendor != Vendor::cpu) {
    reduction.plan.walk = walk_for_compiled(problem, options.batch_invariant, compiled);
    reduction.code.first_pass.lambda = reduction.plan.walk.compiled->launch;
    reduction.code.second_pass.lambda = compiled.combine_partials;
  }
  reduction.bind(target, compiled.host.facts);
}

/// All of its kernels are in the program, so it serves whatever a plain call would.
class PreparedReducer final : public PreparedReduce {
 public:
  PreparedReducer(const MapCall& call, const Axes& axes, const Options& options,
                  const Reduction& first, const CompiledReducer& compiled,
                  std::shared_ptr<const void> reducer)
      : PreparedReduce(call, axes, options, first),
        compiled_(compiled),
        reducer_(std::move(reducer)) {}

  void complete(Reduction& reduction) const override {
    plan_compiled(reduction, compiled_, reducer_.get(), device().target(), options());
  }

 private:
  const CompiledReducer& compiled_;
  std::shared_ptr<const void> reducer_;
};

}  // namespace

void run_reducer(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                 const Axes& axes, const CompiledReducer& compiled, const void* reducer,
                 const Options& options) {
  const Device& device = stream.device();
  check_runs_on(reduce_name, "JitReduce", device, compiled.along);
  Reduction reduction({reduce_name, outputs, inputs, compiled.indexed, &device}, axes, options);
  plan_compiled(reduction, compiled, reducer, device.target(), options);
  reduction.run(stream);
}

Launch prepare_reducer(const Device& device, const Outputs& outputs, const Inputs& inputs,
                       const Axes& axes, const CompiledReducer& compiled,
                       std::shared_ptr<const void> reducer, const Options& options) {
  check_runs_on(reduce_name, "JitReduce", device, compiled.along);
  const MapCall call{reduce_name, outputs, inputs, compiled.indexed, &device};
  Reduction first(call, axes, options);
  plan_compiled(first, compiled, reducer.get(), device.target(), options);
  if (device.is_gpu()) {
    load_compiled(device, first.code.second_pass.lambda, true);
    if (const void* handle =
            load_compiled(device, first.code.first_pass.lambda, options.dependent_launch)) {
      first.code.first_pass = {handle, nullptr};
    }
  }
  return Launch(std::make_shared<const PreparedReducer>(call, axes, options, first, compiled,
                                                        std::move(reducer)));
}

Plan plan_reducer(const Target& target, const Outputs& outputs, const Inputs& inputs,
                  const Axes& axes, const CompiledReducer& compiled, const Options& options) {
  Reduction reduction({reduce_name, outputs, inputs, compiled.indexed, nullptr}, axes, options);
  reduction.workspace.reset();
  plan_compiled(reduction, compiled, nullptr, target, options);
  return Plan(std::make_shared<PlanDetails>(
      PlanDetails{explain_reduce(reduce_name, reduction.problem, reduction.plan, target),
                  reduction.problem.bytes_moved(),
                  {},
                  [bytes = reduction.plan.teams.workspace_bytes] { return bytes; }}));
}

}  // namespace weft::detail
