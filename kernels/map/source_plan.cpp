// Plans a map whose kernel is compiled to fit.
#include <algorithm>

#include "core/selectors.hpp"
#include "core/support/errors.hpp"
#include "kernels/map/planning.hpp"

namespace weft::detail {
namespace {

/// Past these, a thread holds so many registers that too few threads stay resident.
constexpr int max_unroll = 8;
constexpr int max_thread_elements = 32;

/// Under a mask, fewer and larger blocks are idle for less time.
constexpr int masked_unroll = 2;

/// Of the kernel that serves a list's set of any layout. Unused axes cost it a division each.
constexpr int any_layout_unroll = 4;
constexpr int any_layout_rank = 4;

int longest_useful_vector(const Problem& problem, const MapSetting& setting) {
  SlotBytes bytes;
  bool stores_vectors = false;
  for (const ProblemOperand& operand : problem.operands) {
    if (operand.is_tensor() && operand.strides[0] != 0) {
      bytes.add(size_of(operand.dtype), operand.use == Use::output);
      stores_vectors = stores_vectors || (operand.use == Use::output && is_contiguous(operand));
    }
  }
  // Strided stores coalesce best when neighbouring threads take neighbouring elements.
  int vector = stores_vectors && !selects_within_rows(problem)
                   ? bytes.longest_vector(setting.tuning.vector_bytes)
                   : 1;
  if (const std::optional<int> forced = setting.forced.map.vector) {
    return std::min(vector, *forced);
  }
  // A lone row's length is left out, so that it never decides which kernel is compiled.
  while (problem.rank > 1 && problem.extents[0] % vector > problem.extents[0] / vector / 2) {
    vector /= 2;
  }
  return vector;
}

/// No two threads may write to one byte, so a packed output has no elements that are left over.
int choose_vector(const Problem& problem, const MapSetting& setting) {
  const int vector = longest_useful_vector(problem, setting);
  const i64 row = problem.extents[0];
  return problem.has_packed_output()
             ? static_cast<int>(std::max<i64>(std::min<i64>(vector, row & -row), 2))
             : vector;
}

int choose_unroll(const Problem& problem, int vector, const Tuning& tuning) {
  int streamed_bytes = 0;
  for (const ProblemOperand& operand : problem.operands) {
    if (operand.use == Use::input && is_streamed(problem, operand)) {
      streamed_bytes += size_of(operand.dtype);
    }
  }
  if (streamed_bytes == 0) {
    streamed_bytes = size_of(problem.operands[0].dtype);
  }
  const int least =
      problem.selectors != 0 && problem.values() <= max_unroll / masked_unroll ? masked_unroll : 1;
  return std::clamp(tuning.thread_bytes / (vector * streamed_bytes), least,
                    std::min(max_unroll, max_thread_elements / vector));
}

void check_rows_fit(std::string_view call, const Problem& problem, const MapPlan& compiled) {
  if (problem.rank > compiled.kernel_rank &&
      compiled.kernel_rank <
          rank_capacity(problem.values() + compiled.selectors, compiled.wide_offsets, 0)) {
    refuse(call, "these operands are walked as {} axes, but the prepared kernel takes {}",
           problem.rank, compiled.kernel_rank);
  }
  if (!compiled.wide_offsets && !pieces_are_large(problem, compiled.kernel_rank)) {
    refuse(call, "these operands need 64-bit offsets, but the prepared kernel has 32-bit ones");
  }
  if (problem.has_packed_output() && problem.extents[0] % compiled.cut.vector != 0) {
    refuse(call, "the rows of a packed output are no multiple of the prepared kernel's {} elements",
           compiled.cut.vector);
  }
  if (compiled.cut.peels && !can_peel(problem)) {
    refuse(call, "output 0 is not contiguous and aligned to its elements, as the prepared one was");
  }
  for (int i = 0; i < problem.values(); ++i) {
    const ProblemOperand& operand = problem.operands[i];
    check_access_serves(call, operand, plan_operand(problem, operand, compiled.cut, true),
                        compiled.operands[i], problem.count != 1 && !selects_within_rows(problem));
  }
}

MapPlan plan_source_rows(const Problem& problem, const MapSetting& setting, RowCut cut) {
  MapPlan plan = start_plan(setting);
  plan.cut = cut;
  plan.unroll = choose_unroll(problem, cut.vector, setting.tuning);
  plan.selectors = problem.selectors;
  plan_operands(problem, plan, true, setting.tuning.non_temporal);
  return plan;
}

/// Takes every operand an element at a time, so that one kernel serves all strides and alignments.
MapPlan plan_any_layout(const Problem& problem, const MapSetting& setting) {
  MapPlan plan = start_plan(setting);
  plan.unroll = any_layout_unroll;
  plan.selectors = problem.selectors;
  for (const ProblemOperand& operand : problem.value_operands()) {
    plan.operands.push_back(access_for_any_layout(operand));
  }
  return plan;
}

bool has_whole_vectors(const Problem& problem, const MapPlan& plan) {
  return plan.cut.vector > 1 && has_aligned_vectors(problem, plan.cut) &&
         std::ranges::count(plan.operands, Access::strided, &OperandPlan::access) == 0;
}

/// Completes the plan of a kernel that takes `rank` axes, or as many as its arguments hold.
void shape_launches(const Problem& problem, const MapSetting& setting, int rank, MapPlan& plan) {
  plan.block_threads = block_threads_for(problem, setting.tuning);
  plan.wide_offsets =
      !problem.fits_narrow_offsets || setting.forced.map.wide_offsets.value_or(false);
  plan.kernel_rank = std::min(rank, rank_capacity(problem.operands.size(), plan.wide_offsets, 0));
  share_out_slots(problem, setting, plan);
}

MapPlan plan_source_on_gpu(const Problem& problem, const MapSetting& setting) {
  const int vector = choose_vector(problem, setting);
  MapPlan plan = plan_source_rows(problem, setting,
                                  unless_singles(problem, {vector, should_peel(problem, vector)}));
  shape_launches(problem, setting, problem.rank, plan);
  if (wants_tiles(problem, setting, plan)) {
    try_tiles(problem, setting, setting.tuning.tile_threads, plan);
  }
  return plan;
}

}  // namespace

MapPlan plan_source_map(const Problem& problem, const MapSetting& setting) {
  return setting.target.vendor == Vendor::cpu ? plan_for_cpu(problem, setting)
                                              : plan_source_on_gpu(problem, setting);
}

MapPlan plan_same_kernel(std::string_view call, const Problem& problem, const Target& target,
                         const Options& options, const MapPlan& compiled) {
  const MapSetting setting(call, target, options);
  MapPlan plan = start_plan(setting);
  plan.block_threads = compiled.block_threads;
  if (setting.target.vendor == Vendor::cpu || problem.count == 0) {
    plan_operands(problem, plan, true, false);
  } else if (compiled.tiles) {
    if (!try_tiles(problem, setting, compiled.block_threads, plan)) {
      refuse(call, "the prepared kernel works in tiles, and these operands cannot be tiled");
    }
  } else {
    check_rows_fit(call, problem, compiled);
    plan.cut = unless_singles(problem, compiled.cut);
    plan.selectors = compiled.selectors;
    plan.unroll = compiled.unroll;
    plan.kernel_rank = compiled.kernel_rank;
    plan.wide_offsets = compiled.wide_offsets;
    plan.operands = compiled.operands;
    share_out_slots(problem, setting, plan);
  }
  return plan;
}

MapPlan plan_source_set(const Problem& problem, const MapSetting& setting) {
  MapPlan plan = plan_source_map(problem, setting);
  if (setting.target.vendor == Vendor::cpu || plan.tiles) {
    return plan;
  }
  if (!is_large(problem, setting.tuning) || !has_whole_vectors(problem, plan)) {
    plan = plan_any_layout(problem, setting);
  }
  shape_launches(problem, setting, problem.rank <= any_layout_rank ? any_layout_rank : max_rank,
                 plan);
  return plan;
}

MapPlan plan_source_batch(const Problem& row, const MapSetting& setting) {
  const int vector = choose_vector(row, setting);
  MapPlan plan = plan_source_rows(row, setting, {vector, vector > 1 && can_peel(row)});
  if (!has_whole_vectors(row, plan)) {
    plan = plan_any_layout(row, setting);
  }
  plan.block_threads = setting.tuning.block_threads;
  plan.wide_offsets = false;
  plan.list_bytes = setting.target.argument_bytes;
  return plan;
}

}  // namespace weft::detail
