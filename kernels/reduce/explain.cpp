#include "kernels/reduce/launches.hpp"

#include "core/support/text.hpp"

namespace weft::detail {
namespace {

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
  if (walk.prebuilt != nullptr && walk.prebuilt->is_general) {
    text +=
        "  the reducer's general kernel runs, since no fast one serves these dtypes; "
        "reduce<T>(...) adds a dtype\n";
  }
  return text + text_of("  launches: {}\n", ReduceLaunches(problem, plan, 0).count());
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

std::string explain_reduce(std::string_view title, const Caption& caption,
                           const ReduceProblem& problem, const ReducePlan& plan,
                           const Target& target) {
  const auto extents = std::span(problem.extents).first(problem.rank);
  std::string text =
      text_of("{} on {}: shape {} over axes {}, walked as {} kept and {} reduced\n", title,
              target.architecture, to_text(problem.shape), text_of_axes(problem),
              text_of_extents(extents.first(problem.kept_rank)),
              text_of_extents(extents.subspan(problem.kept_rank)));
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
    text += caption.line_for(
        problem, problem.operands[i],
        on_cpu ? "" : explain_access(problem.operands[i].dtype, plan.walk.operands[i]));
  }
  return text;
}

}  // namespace weft::detail
