#include "tests/support/plans.hpp"

#include "kernels/lines/work.hpp"
#include "kernels/map/launches.hpp"

namespace test {
namespace {

using namespace weft::detail;
using weft::Target;
using weft::Vendor;

PlanStep step_with(const Problem& problem, std::initializer_list<std::pair<Way, bool>> ways) {
  PlanStep step{problem, {}};
  for (const auto& [way, is_used] : ways) {
    if (is_used && problem.count != 0) {
      step.ways.push_back(way);
    }
  }
  return step;
}

PlanStep step_of(const Problem& problem, const MapPlan& plan, const Target& target) {
  if (target.vendor == Vendor::cpu) {
    return step_with(problem, {{Way::cpu_map, true},
                               {Way::cpu_threads, plan.forced->cpu_threads(problem.count) > 1}});
  }
  if (plan.tiles) {
    return step_with(problem,
                     {{plan.tiles->spreads_slots ? Way::map_tiles_spread : Way::map_tiles, true}});
  }
  if (plan.list_bytes != 0) {
    return step_with(problem, {{Way::map_batch, true}});
  }
  const bool has_vectors = plan.cut.vector > 1 && problem.extents[0] >= i64{2} * plan.cut.vector;
  return step_with(problem, {{Way::map_rows, has_vectors && !plan.cut.singles},
                             {Way::map_peeled, has_vectors && plan.cut.peels},
                             {Way::map_spread, plan.cut.spreads},
                             {Way::map_singles, plan.cut.singles || plan.cut.vector == 1},
                             {Way::map_wide_offsets, plan.wide_offsets},
                             {Way::map_in_pieces, MapLaunches(problem, plan).count() > 1}});
}

PlanStep step_of(const ReduceProblem& problem, const ReducePlan& plan, const Target& target) {
  if (target.vendor == Vendor::cpu) {
    return step_with(problem, {{Way::cpu_reduce, true},
                               {Way::cpu_threads, plan.forced->cpu_threads(problem.count) > 1}});
  }
  const ReduceWalk& walk = plan.walk;
  if (walk.kernel.list_bytes != 0) {
    return step_with(problem, {{Way::reduce_batch, true}});
  }
  return step_with(
      problem, {{Way::reduce_along, !walk.kernel.across},
                {Way::reduce_across, walk.kernel.across},
                {Way::reduce_peeled, walk.peels},
                {Way::reduce_spread, walk.spreads},
                {Way::reduce_split, plan.teams.parts_in_piece > 1},
                {Way::reduce_in_pieces, plan.teams.kept.count() * plan.teams.reduced.count() > 1}});
}

PlanStep step_of(const RowPlan& plan) {
  const RowVariant& variant = plan.variant();
  if (variant.on_cpu) {
    return step_with(plan.problem(),
                     {{Way::cpu_rows, true}, {Way::cpu_threads, plan.cpu_threads() > 1}});
  }
  return step_with(plan.problem(),
                   {{Way::rows_in_registers, variant.holding == Holding::registers},
                    {Way::rows_in_shared_memory, variant.holding == Holding::shared_memory},
                    {Way::rows_not_held, variant.holding == Holding::nowhere},
                    {Way::rows_in_cluster, variant.cluster > 1},
                    {Way::rows_across, variant.is_across},
                    {Way::rows_peeled, variant.peeled >= 0},
                    {Way::rows_in_pieces, plan.launches() > 1}});
}

PlanStep step_of(const NestWork& work, const Target& target) {
  if (target.vendor == Vendor::cpu) {
    return step_with(work.problem(),
                     {{Way::cpu_nest, true},
                      {Way::cpu_nest_riders,
                       std::ranges::any_of(work.plan().segments, &NestPlan::Segment::riders)},
                      {Way::cpu_threads, work.cpu_threads() > 1}});
  }
  using Segment = NestPlan::Segment;
  const auto count = [&](auto holds) { return std::ranges::count_if(work.plan().segments, holds); };
  return step_with(
      work.problem(),
      {{Way::nest_vectors, count([](const Segment& one) { return one.choices.vector > 1; }) != 0},
       {Way::nest_unrolled, count([](const Segment& one) { return one.choices.unroll > 1; }) != 0},
       {Way::nest_with_tail, count(&Segment::is_tail) != 0},
       {Way::nest_segments, count([](const Segment& one) { return !one.is_tail; }) > 1},
       {Way::nest_runs, count(&Segment::has_runs) != 0},
       {Way::nest_patches,
        count([](const Segment& one) { return one.choices.patches == true; }) != 0},
       {Way::nest_teams, count([](const Segment& one) { return one.team > 1; }) != 0},
       {Way::nest_large_teams,
        count([&](const Segment& one) { return one.team > target.wave_size; }) != 0},
       {Way::nest_riders,
        count([](const Segment& one) { return one.riders != 0 && !one.has_global_riders; }) != 0},
       {Way::nest_global_riders, count(&Segment::has_global_riders) != 0}});
}

}  // namespace

std::vector<PlanStep> steps_of(const weft::Plan& plan) {
  const PlanDetails& details = PlanDetails::of(plan);
  const Target& target = details.call.request().target;
  std::vector<PlanStep> steps;
  for (const Work* work : details.facts.kernels) {
    if (const auto* map = dynamic_cast<const MapWork*>(work)) {
      steps.push_back(step_of(map->problem(), map->plan(), target));
    } else if (const auto* reduce = dynamic_cast<const ReduceWork*>(work)) {
      steps.push_back(step_of(reduce->problem(), reduce->plan(), target));
    } else if (const auto* nest = dynamic_cast<const NestWork*>(work)) {
      steps.push_back(step_of(*nest, target));
    } else if (const auto* lines = dynamic_cast<const LineWork*>(work)) {
      const int way = static_cast<int>(Way::scan) + static_cast<int>(lines->problem().kernel);
      steps.push_back(step_with(
          lines->problem(),
          {{target.vendor == Vendor::cpu ? Way::cpu_lines : static_cast<Way>(way), true}}));
    } else {
      steps.push_back(step_of(dynamic_cast<const RowWork&>(*work).plan()));
    }
  }
  return steps;
}

bool uses(const weft::Plan& plan, std::initializer_list<Way> ways) {
  const std::vector<Way> used = steps_of(plan).at(0).ways;
  return std::ranges::all_of(ways, [&](Way way) { return std::ranges::count(used, way) != 0; });
}

Widths vector_bytes(const weft::Plan& plan) {
  Widths widths;
  for (const OperandPlan& operand : map_plan(plan).operands) {
    widths.push_back(operand.access == Access::vector ? operand.access_bytes : 0);
  }
  return widths;
}

}  // namespace test
