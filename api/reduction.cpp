#include "api/reduction.hpp"

#include <cstdio>

#include "api/run_map.hpp"
#include "core/operand_checks.hpp"
#include "core/support/environment.hpp"
#include "core/support/errors.hpp"
#include "kernels/reduce/explain.hpp"
#include "pipeline/owned_stream.hpp"

namespace weft::detail {

Reduction::Reduction(const Call& call, const Axes& axes, const Options& options)
    : name(call.name), problem(make_reduce_problem(call, axes, options.batch_invariant)) {
  take(options);
}

// NOLINTNEXTLINE(modernize-pass-by-value): moving it would copy it too.
Reduction::Reduction(std::string_view call, const ReduceProblem& made, const Options& options)
    : name(call), problem(made) {
  take(options);
}

void Reduction::take(const Options& options) {
  workspace = options.workspace;
  plan.forced = &forced_by(options);
  plan.batch_invariant = options.batch_invariant;
  plan.dependent_launch = options.dependent_launch;
}

void Reduction::bind(const Target& target, ReducerFacts facts) {
  if (problem.count == 0) {
    return;
  }
  if (facts.needs_elements && problem.reduced_count == 0) {
    refuse(name, "axes {} of shape {} are empty, and this reducer has no result for no elements",
           text_of_axes(problem), to_text(problem.shape));
  }
  if (target.vendor != Vendor::cpu) {
    plan.teams = plan_teams(problem, plan.walk, target, facts.accumulator_bytes,
                            plan.batch_invariant, *plan.forced);
  }
  if (plan.teams.workspace_bytes == 0) {
    workspace.reset();
  } else if (workspace) {
    check_workspace(name, problem.value_operands(), *workspace, plan.teams.workspace_bytes);
  }
}

void Reduction::check_pointers(const Device& device) const {
  detail::check_pointers(name, device, problem);
  if (workspace && problem.count != 0) {
    check_workspace_is_reached(name, *workspace, device);
  }
}

void Reduction::run(const Stream& stream) const {
  if (problem.count == 0) {
    return;
  }
  const Device& device = stream.device();
  if (environment().dump_plan) {
    std::fputs(explain_reduce(name, problem, plan, device.target()).c_str(), stderr);
  }
  if (environment().sync) {
    check_pointers(device);
  }
  std::optional<WorkspaceLease> lease;
  void* memory = workspace ? workspace->data : nullptr;
  if (!workspace && plan.teams.workspace_bytes != 0) {
    memory = lease.emplace(stream, plan.teams.workspace_bytes).data();
  }
  Runtime::of(device).run_reduce(device.index(), stream.native(), problem, plan, code, memory);
  wait_if_asked(stream);
}

}  // namespace weft::detail
