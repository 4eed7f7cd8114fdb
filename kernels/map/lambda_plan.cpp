// Plans a map for one of the few kernels that were compiled with a lambda.
#include <algorithm>

#include "core/selectors.hpp"
#include "kernels/map/planning.hpp"

namespace weft::detail {
namespace {

bool serves(const PrebuiltKernel& kernel, const Problem& problem) {
  const auto is_strided = [&](const ProblemOperand& operand) {
    return plan_operand(problem, operand, {kernel.vector}, false).access == Access::strided;
  };
  return problem.rank <= kernel.rank && problem.selectors <= kernel.selectors &&
         has_dtypes(kernel, problem) &&
         (kernel.serves_strided ||
          std::none_of(problem.operands.begin(), problem.operands.end(), is_strided)) &&
         pieces_are_large(problem, kernel.rank);
}

const PrebuiltKernel& first_to_serve(std::span<const PrebuiltKernel> kernels,
                                     const Problem& problem) {
  return *std::find_if(kernels.begin(), kernels.end() - 1,
                       [&](const PrebuiltKernel& candidate) { return serves(candidate, problem); });
}

MapPlan plan_lambda_rows(const Problem& problem, const MapSetting& setting,
                         const PrebuiltKernel& kernel, RowCut cut) {
  MapPlan plan = start_plan(setting);
  plan.prebuilt = &kernel;
  plan.cut = cut;
  plan.unroll = kernel.unroll;
  plan.block_threads = std::min(setting.tuning.block_threads, lambda_block_threads);
  plan.kernel_rank = kernel.rank;
  plan.wide_offsets = kernel.is_general;
  plan.selectors = kernel.selectors;
  plan.list_bytes = kernel.list_bytes;
  plan_operands(problem, plan, false, setting.tuning.non_temporal && !kernel.is_general);
  return plan;
}

MapPlan plan_lambda_on_gpu(const Problem& problem, const MapSetting& setting,
                           const Lambda& lambda) {
  const Tuning& tuning = setting.tuning;
  const PrebuiltKernel& kernel = first_to_serve(lambda.rows, problem);
  RowCut cut = {kernel.vector, kernel.serves_strided && should_peel(problem, kernel.vector)};
  if (kernel.serves_strided && should_spread(problem, cut)) {
    cut = {.vector = kernel.vector, .spreads = true};
  }
  MapPlan plan = plan_lambda_rows(problem, setting, kernel, unless_singles(problem, cut));
  plan.block_threads = std::min(block_threads_for(problem, tuning), lambda_block_threads);
  share_out_slots(problem, setting, plan);
  if (!lambda.tiles.empty() && !plan.cut.spreads && wants_tiles(problem, setting, plan) &&
      try_tiles(problem, setting, std::min(tuning.tile_threads, lambda_block_threads), plan)) {
    plan.prebuilt = &*std::find_if(
        lambda.tiles.begin(), lambda.tiles.end() - 1,
        [&](const PrebuiltKernel& candidate) { return has_dtypes(candidate, problem); });
  }
  return plan;
}

}  // namespace

MapPlan plan_lambda_map(const Problem& problem, const MapSetting& setting, const Lambda& lambda) {
  if (setting.target.vendor == Vendor::cpu) {
    return plan_for_cpu(problem, setting);
  }
  return plan_lambda_on_gpu(problem, setting, lambda);
}

MapPlan plan_lambda_batch(const Problem& row, const MapSetting& setting, const Lambda& lambda) {
  const PrebuiltKernel& kernel = first_to_serve(lambda.lists, row);
  RowCut cut{kernel.vector, kernel.serves_strided && can_peel(row)};
  if (!has_aligned_vectors(row, cut)) {
    cut = {.vector = kernel.vector, .spreads = true};
  }
  return plan_lambda_rows(row, setting, kernel, cut);
}

}  // namespace weft::detail
