#include "weft/detail/prebuilt_reducer.hpp"

#include "api/compiled_function.hpp"
#include "api/prepared_reduce.hpp"
#include "core/promotion.hpp"
#include "core/support/errors.hpp"
#include "kernels/lists/list_reduce.hpp"
#include "kernels/reduce/explain.hpp"
#include "pipeline/plan_details.hpp"

namespace weft::detail {
namespace {

constexpr std::string_view reduce_name = "reduce";

void check_reducer_types(ReduceProblem& problem, const PrebuiltReducer& compiled,
                         const Options& options) {
  const int inputs = problem.operands.size() - problem.outputs - (compiled.takes_position ? 1 : 0);
  check_counts(reduce_name, "reducer", {compiled.outputs, compiled.inputs, false},
               {problem.outputs, inputs, false}, options);
  for (int i = inputs - compiled.finish_scalars; i < inputs; ++i) {
    if (problem.operands[problem.outputs + i].is_tensor()) {
      refuse(reduce_name, "input {} is a tensor, but finish takes it too, so it must be a scalar",
             i);
    }
  }
  bind_declared_types(reduce_name, problem, compiled.host.dtypes);
}

/// Once it has its walk, if it is for a GPU.
void give_code(Reduction& reduction, const PrebuiltReducer& compiled, const void* reducer) {
  reduction.code = {&compiled.host, {}, {}, reducer};
  if (const PrebuiltKernel* kernel = reduction.plan.walk.compiled) {
    reduction.code.first_pass.lambda = kernel->launch;
    reduction.code.second_pass.lambda = compiled.combine_partials;
  }
}

/// Everything after the checks that all reductions share.
void plan_compiled(Reduction& reduction, const PrebuiltReducer& compiled, const void* reducer,
                   const Target& target, const Options& options) {
  check_reducer_types(reduction.problem, compiled, options);
  if (target.vendor != Vendor::cpu) {
    reduction.plan.walk = walk_for_prebuilt(reduction.problem, options.batch_invariant, compiled);
  }
  give_code(reduction, compiled, reducer);
  reduction.bind(target, compiled.host.facts);
}

void load_passes(Reduction& reduction, const Device& device) {
  if (device.is_gpu()) {
    ReduceCode& code = reduction.code;
    load_compiled(device, code.second_pass.lambda, true);
    if (const void* handle =
            load_compiled(device, code.first_pass.lambda, reduction.plan.dependent_launch)) {
      code.first_pass = {handle, nullptr};
    }
  }
}

class ReducerOverLists final : public ListReduce::Form {
 public:
  ReducerOverLists(const Axes& given_axes, const Options& given, const PrebuiltReducer& compiled,
                   std::shared_ptr<const void> reducer)
      : Form(given_axes, given), compiled_(compiled), reducer_(std::move(reducer)) {}

  void check_types(ReduceProblem& whole) const override {
    check_reducer_types(whole, compiled_, options);
  }
  ReduceWalk walk(const ReduceProblem& problem) const override {
    return walk_for_prebuilt(problem, options.batch_invariant, compiled_);
  }
  std::optional<ReduceWalk> walk_batch(const ReduceProblem& row,
                                       const Target& target) const override {
    return walk_for_prebuilt_batch(row, target, compiled_);
  }
  ReducerFacts load(Reduction& reduction, const Device& device,
                    Compiling /*compiling*/) const override {
    give_code(reduction, compiled_, reducer_.get());
    load_passes(reduction, device);
    return compiled_.host.facts;
  }

 private:
  const PrebuiltReducer& compiled_;
  std::shared_ptr<const void> reducer_;
};

/// All of its kernels are in the program, so it serves whatever a plain call would.
class PreparedReducer final : public PreparedReduce {
 public:
  PreparedReducer(const Call& call, const Axes& axes, const Options& options,
                  const Reduction& first, const PrebuiltReducer& compiled,
                  std::shared_ptr<const void> reducer)
      : PreparedReduce(call, axes, options, first),
        compiled_(compiled),
        reducer_(std::move(reducer)) {}

  void complete(Reduction& reduction) const override {
    plan_compiled(reduction, compiled_, reducer_.get(), device().target(), options());
  }

 private:
  const PrebuiltReducer& compiled_;
  std::shared_ptr<const void> reducer_;
};

}  // namespace

void run_reducer(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                 const Axes& axes, const PrebuiltReducer& compiled, const void* reducer,
                 const Options& options) {
  const Device& device = stream.device();
  check_runs_on(reduce_name, "JitReduce", device, compiled.along);
  const Call call{reduce_name, outputs, inputs, compiled.takes_position, &device};
  if (any_is_list(outputs, inputs)) {
    run_lists<ListReduce>(stream, call,
                          ReducerOverLists(axes, options, compiled, borrowed(reducer)));
    return;
  }
  Reduction reduction(call, axes, options);
  plan_compiled(reduction, compiled, reducer, device.target(), options);
  reduction.run(stream);
}

Launch prepare_reducer(const Device& device, const Outputs& outputs, const Inputs& inputs,
                       const Axes& axes, const PrebuiltReducer& compiled,
                       std::shared_ptr<const void> reducer, const Options& options) {
  check_runs_on(reduce_name, "JitReduce", device, compiled.along);
  const Call call{reduce_name, outputs, inputs, compiled.takes_position, &device};
  if (any_is_list(outputs, inputs)) {
    return prepare_lists<ListReduce>(
        call, std::make_shared<ReducerOverLists>(axes, options, compiled, std::move(reducer)));
  }
  Reduction first(call, axes, options);
  plan_compiled(first, compiled, reducer.get(), device.target(), options);
  load_passes(first, device);
  return Launch(std::make_shared<const PreparedReducer>(call, axes, options, first, compiled,
                                                        std::move(reducer)));
}

Plan plan_reducer(const Target& target, const Outputs& outputs, const Inputs& inputs,
                  const Axes& axes, const PrebuiltReducer& compiled, const Options& options) {
  const Call call{reduce_name, outputs, inputs, compiled.takes_position, nullptr};
  if (any_is_list(outputs, inputs)) {
    return ListReduce::plan(call, target,
                            std::make_shared<ReducerOverLists>(axes, options, compiled, nullptr),
                            compiled.host.facts);
  }
  Reduction reduction(call, axes, options);
  reduction.workspace.reset();
  plan_compiled(reduction, compiled, nullptr, target, options);
  return Plan(std::make_shared<PlanDetails>(PlanDetails{
      .explanation = explain_reduce(reduce_name, reduction.problem, reduction.plan, target),
      .bytes_moved = reduction.problem.bytes_moved(),
      .steps = {step_of(reduction.problem, reduction.plan, target)},
      .workspace_bytes = [bytes = reduction.plan.teams.workspace_bytes] { return bytes; }}));
}

}  // namespace weft::detail
