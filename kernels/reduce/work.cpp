#include "kernels/reduce/work.hpp"

namespace weft::detail {

template <>
WorkPointer ReduceProvider::bind_kernel(const Request& request) const {
  return bind_plain_or_lists<ReduceWork>(request);
}

ReduceWork::ReduceWork(const ReduceProvider& provider, const Request& request)
    : KernelWork(provider, request,
                 [&] {
                   return make_reduce_problem(provider.call_of(request), request.axes,
                                              request.options.batch_invariant);
                 }),
      plan_(complete_plan(false)) {}

ReduceWork::ReduceWork(const ReduceProvider& provider, const Request& request,
                       const ReduceProblem& set, const ReduceWalk& walk, DType promoted)
    : KernelWork(provider, request, set, walk, promoted),
      plan_(complete_plan(set.reduced_count != 0)) {}

ReducePlan ReduceWork::complete_plan(bool leaves_parts) const {
  if (!is_empty() && code().reducer.needs_elements && problem().reduced_count == 0) {
    refuse(name(), "axes {} of shape {} are empty, and this reducer has no result for no elements",
           text_of_axes(problem()), to_text(problem().shape));
  }
  const Forced& forced = forced_by(options());
  ReducePlan plan{&forced,
                  options().batch_invariant,
                  leaves_parts,
                  options().dependent_launch,
                  kernel_plan(),
                  is_empty() || on_cpu() ? ReduceTeams()
                                         : plan_teams(problem(), kernel_plan(), target(),
                                                      code().reducer.accumulator_bytes,
                                                      options().batch_invariant, forced)};
  if (leaves_parts && !on_cpu()) {
    plan.teams.workspace_bytes = plan.teams.parts() * plan.teams.partial_bytes;
  }
  return plan;
}

void ReduceWork::start(const Launcher& launcher, std::byte* workspace) const {
  if (on_cpu()) {
    run_on_cpu(problem(), nullptr);
    return;
  }
  const ReduceLaunches launches(problem(), plan_, reinterpret_cast<u64>(workspace));
  KernelLaunch next;
  for (i64 i = 0; i < launches.count(); ++i) {
    launches.write(i, next);
    launcher.start(launches.combines_parts(i) ? code().second_pass : code().kernel, next,
                   {&problem(), {workspace, workspace_bytes()}});
  }
}

void ReduceWork::describe(const Caption& caption, PlanFacts& facts) const {
  facts.explanation += explain_reduce(title(caption), caption, problem(), plan_, target());
  if (!is_empty()) {
    facts.add_kernel(*this, launches(), source());
    facts.add_bytes(caption);
  }
}

}  // namespace weft::detail
