#include "kernels/map/planning.hpp"

#include <algorithm>

#include "core/selectors.hpp"
#include "kernels/map/launches.hpp"
#include "kernels/map/tiles/tile_plan.hpp"

namespace weft::detail {
namespace {

/// With fewer, a map takes only a few microseconds whatever its layout: less than tiles would save.
constexpr i64 fewest_tiles = 32;

/// A block that a mask leaves with nothing to do still takes its turn to start, so they are large.
constexpr int masked_block_threads = 256;

}  // namespace

void plan_operands(const Problem& problem, MapPlan& plan, bool exact_width, bool non_temporal) {
  for (const ProblemOperand& operand : problem.value_operands()) {
    OperandPlan& planned =
        plan.operands.push_back(plan_operand(problem, operand, plan.cut, exact_width));
    planned.non_temporal =
        non_temporal && planned.access == Access::vector && is_streamed(problem, operand);
  }
}

void share_out_slots(const Problem& problem, const MapSetting& setting, MapPlan& plan) {
  constexpr i64 busy_threads_per_unit = 1024;
  const i64 busy_elements = busy_threads_per_unit * setting.target.compute_units * plan.cut.vector;
  const std::optional<int> forced = setting.forced.map.slots_per_thread;
  plan.slots_per_thread = std::min(plan.unroll, forced.value_or(plan.unroll));
  while (plan.slots_per_thread > 1 && !forced &&
         problem.count < busy_elements * plan.slots_per_thread) {
    plan.slots_per_thread /= 2;
  }
}

bool pieces_are_large(const Problem& problem, int kernel_rank) {
  constexpr i64 large_piece = 1 << 22;
  if (problem.fits_narrow_offsets) {
    return true;
  }
  // A piece of a row might not be whole vectors.
  if (problem.has_packed_output()) {
    return false;
  }
  MapPlan narrow;
  narrow.kernel_rank = kernel_rank;
  narrow.wide_offsets = false;
  return MapLaunches(problem, narrow).count() <= problem.count / large_piece;
}

bool is_large(const Problem& problem, const Tuning& tuning) {
  i64 element_bytes = 0;
  for (const ProblemOperand& operand : problem.operands) {
    element_bytes += operand.is_tensor() ? size_of(operand.dtype) : 0;
  }
  const auto bytes = static_cast<double>(problem.count) * static_cast<double>(element_bytes);
  return bytes >= static_cast<double>(fewest_tiles * tuning.tile_bytes);
}

bool wants_tiles(const Problem& problem, const MapSetting& setting, const MapPlan& rows) {
  if (problem.selectors != 0 || problem.count <= 1 || problem.has_packed_operand()) {
    return false;
  }
  return setting.forced.map.tiles.value_or(
      is_large(problem, setting.tuning) &&
      !rows_are_fast(problem, rows.cut, {rows.operands.begin(), rows.operands.end()}));
}

bool try_tiles(const Problem& problem, const MapSetting& setting, int block_threads,
               MapPlan& plan) {
  recall_or_plan_tiles(
      problem, {setting.target.wave_size, block_threads, setting.tuning.tile_bytes}, plan.tiles);
  plan.block_threads = plan.tiles ? block_threads : plan.block_threads;
  return plan.tiles.has_value();
}

int block_threads_for(const Problem& problem, const Tuning& tuning) {
  return is_masked(problem) ? std::max(tuning.block_threads, masked_block_threads)
                            : tuning.block_threads;
}

RowCut unless_singles(const Problem& problem, RowCut cut) {
  return selects_within_rows(problem) ? RowCut{.vector = cut.vector, .singles = true} : cut;
}

MapPlan start_plan(const MapSetting& setting) {
  MapPlan plan;
  plan.forced = &setting.forced;
  plan.dependent_launch = setting.dependent_launch;
  return plan;
}

MapPlan plan_for_cpu(const Problem& problem, const MapSetting& setting) {
  MapPlan plan = start_plan(setting);
  plan_operands(problem, plan, true, false);
  return plan;
}

}  // namespace weft::detail
