#include "kernels/reduce/explain.hpp"

#include "core/support/text.hpp"

namespace weft::detail {
namespace {

std::string text_of_range(const ReduceProblem& problem, int first, int end) {
  Dims outermost_first;
  for (int axis = end - 1; axis >= first; --axis) {
    outermost_first.push_back(problem.extents[axis]);
  }
  return to_text(outermost_first);
}

const char* schedule_name(const ReduceWalk& walk) {
  if (walk.kernel.across) {
    return walk.reduces_rows ? "short rows, with vectors across the outputs"
                             : "columns, with vectors across the outputs";
  }
  return walk.reduces_rows ? "rows, with vectors along them" : "columns, with vectors down them";
}

std::string explain_teams(const ReduceProblem& problem, const ReducePlan& plan) {
  const ReduceWalk& walk = plan.walk;
  const ReduceTeams& teams = plan.teams;
  std::string text = text_of(
      "  kernel: {}; {} a vector, {} at a time\n"
      "  teams: {} each, {} in a block, wave size {}\n",
      schedule_name(walk), counted(walk.kernel.vector, "element"), walk.kernel.unroll,
      counted(teams.first_pass.size, "thread"), teams.first_pass.per_block, teams.wave_size);
  if (teams.parts() > 1) {
    text += text_of(
        "  split: {} parts for each output, which a second kernel combines\n"
        "  workspace: {} bytes, for accumulators of {}\n",
        teams.parts(), teams.workspace_bytes, teams.partial_bytes);
  }
  if (walk.peels) {
    text += "  peeled: vectors start where input 0 is aligned\n";
  }
  if (walk.compiled != nullptr && walk.compiled->is_general) {
    text +=
        "  the reducer's general kernel runs, since no fast one serves these dtypes; "
        "reduce<T>(...) adds a dtype\n";
  }
  return text + text_of("  launches: {}\n", ReduceLaunches(problem, plan, 0).count());
}

std::string explain_reduced_operand(const ReduceWalk& walk, OperandPlan planned) {
  switch (planned.access) {
    case Access::vector:
      return text_of("vectorised, {} an access", counted(planned.access_bytes, "byte"));
    case Access::broadcast:
      return "broadcast: constant along a vector";
    case Access::scalar:
      return "scalar, passed by value";
    case Access::index:
      return "computed";
    default:
      return walk.spreads ? "one element at a time, beside the next thread's"
                          : "one element at a time";
  }
}

}  // namespace

std::string text_of_axes(const ReduceProblem& problem) {
  Dims axes;
  for (int axis = 0; axis < problem.shape.size(); ++axis) {
    if ((problem.reduced_axes >> axis & 1) != 0) {
      axes.push_back(axis);
    }
  }
  return to_text(axes);
}

std::string explain_reduce(std::string_view reducer, const ReduceProblem& problem,
                           const ReducePlan& plan, const Target& target) {
  std::string text = text_of("{} on {}: shape {} over axes {}, walked as {} kept and {} reduced\n",
                             reducer, target.architecture, to_text(problem.shape),
                             text_of_axes(problem), text_of_range(problem, 0, problem.kept_rank),
                             text_of_range(problem, problem.kept_rank, problem.rank));
  if (problem.count == 0) {
    return text + "  there are no outputs, so nothing runs\n";
  }
  const bool on_cpu = target.vendor == Vendor::cpu;
  text += on_cpu ? "  kernel: a loop over blocks, combined in pairs, on OpenMP's threads\n"
                 : explain_teams(problem, plan);
  if (plan.batch_invariant) {
    text += "  batch-invariant: the order follows the reduced extents alone\n";
  }
  for (int i = 0; i < problem.operands.size(); ++i) {
    text += text_of("  {}: {}{}\n", problem.operands[i].label(), problem.operands[i].dtype,
                    on_cpu ? "" : ", " + explain_reduced_operand(plan.walk, plan.walk.operands[i]));
  }
  return text + text_of("  bytes moved: {}\n", problem.bytes_moved());
}

}  // namespace weft::detail
