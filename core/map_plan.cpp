#include "core/map_plan.hpp"

#include <algorithm>
#include <bit>

#include "core/errors.hpp"
#include "core/map_launches.hpp"
#include "core/selectors.hpp"
#include "core/tiles/recent_plans.hpp"

namespace weft::detail {
namespace {

/// Past these, a thread holds so many registers that too few threads stay resident.
constexpr int max_unroll = 8;
constexpr int max_thread_elements = 32;

/// With fewer, a map takes only a few microseconds whatever its layout: less than tiles would save.
constexpr i64 fewest_tiles = 32;

/// A block that a mask leaves with nothing to do still takes its turn to start, so they are large.
constexpr int masked_block_threads = 256;
constexpr int masked_unroll = 2;

void plan_operands(const MapProblem& problem, MapPlan& plan, bool exact_width, bool non_temporal) {
  for (const MapOperand& operand : problem.value_operands()) {
    OperandPlan& planned =
        plan.operands.push_back(plan_operand(problem, operand, plan.cut, exact_width));
    planned.non_temporal =
        non_temporal && planned.access == Access::vector && is_streamed(problem, operand);
  }
}

int choose_vector(const MapProblem& problem, const Tuning& tuning) {
  SlotBytes bytes;
  bool stores_vectors = false;
  for (const MapOperand& operand : problem.operands) {
    if (operand.is_tensor() && operand.strides[0] != 0) {
      bytes.add(size_of(operand.dtype), operand.use == Use::output);
      stores_vectors = stores_vectors || (operand.use == Use::output && is_contiguous(operand));
    }
  }
  // Strided stores coalesce best when neighbouring threads take neighbouring elements.
  int vector = stores_vectors && !selects_within_rows(problem)
                   ? bytes.longest_vector(tuning.vector_bytes)
                   : 1;
  // A lone row's length is left out, so that it never decides which kernel is compiled.
  while (problem.rank > 1 && problem.extents[0] % vector > problem.extents[0] / vector / 2) {
    vector /= 2;
  }
  return vector;
}

int choose_unroll(const MapProblem& problem, int vector, const Tuning& tuning) {
  int streamed_bytes = 0;
  for (const MapOperand& operand : problem.operands) {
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

/// A small problem gives each thread less, so that it still fills the chip.
void share_out_slots(const MapProblem& problem, const Target& target, MapPlan& plan) {
  constexpr i64 busy_threads_per_unit = 1024;
  const i64 busy_elements = busy_threads_per_unit * target.compute_units * plan.cut.vector;
  plan.slots_per_thread = plan.unroll;
  while (plan.slots_per_thread > 1 && problem.count < busy_elements * plan.slots_per_thread) {
    plan.slots_per_thread /= 2;
  }
}

/// A kernel with 32-bit offsets serves a larger problem in pieces, unless they would be small.
bool pieces_are_large(const MapProblem& problem, int kernel_rank) {
  constexpr i64 large_piece = 1 << 22;
  if (problem.fits_narrow_offsets) {
    return true;
  }
  MapPlan narrow;
  narrow.kernel_rank = kernel_rank;
  narrow.wide_offsets = false;
  return MapLaunches(problem, narrow).count() <= problem.count / large_piece;
}

bool serves(const LambdaKernel& kernel, const MapProblem& problem) {
  const auto is_strided = [&](const MapOperand& operand) {
    return plan_operand(problem, operand, {kernel.vector}, false).access == Access::strided;
  };
  return problem.rank <= kernel.rank && problem.selectors <= kernel.selectors &&
         has_dtypes(kernel, problem) &&
         (kernel.serves_strided ||
          std::none_of(problem.operands.begin(), problem.operands.end(), is_strided)) &&
         pieces_are_large(problem, kernel.rank);
}

bool wants_tiles(const MapProblem& problem, const Tuning& tuning, const MapPlan& rows) {
  if (problem.selectors != 0) {
    return false;
  }
  i64 element_bytes = 0;
  for (const MapOperand& operand : problem.operands) {
    element_bytes += operand.is_tensor() ? size_of(operand.dtype) : 0;
  }
  const auto bytes = static_cast<double>(problem.count) * static_cast<double>(element_bytes);
  return bytes >= static_cast<double>(fewest_tiles * tuning.tile_bytes) &&
         !rows_are_fast(problem, rows.cut, {rows.operands.begin(), rows.operands.end()});
}

bool try_tiles(const MapProblem& problem, const MapSetting& setting, int block_threads,
               MapPlan& plan) {
  recall_or_plan_tiles(
      problem, {setting.target.wave_size, block_threads, setting.tuning.tile_bytes}, plan.tiles);
  plan.block_threads = plan.tiles ? block_threads : plan.block_threads;
  return plan.tiles.has_value();
}

void check_rows_fit(std::string_view call, const MapProblem& problem, const MapPlan& compiled) {
  if (problem.rank > compiled.kernel_rank &&
      compiled.kernel_rank <
          rank_capacity(problem.values() + compiled.selectors, compiled.wide_offsets, 0)) {
    refuse(call, "these operands are walked as {} axes, but the prepared kernel takes {}",
           problem.rank, compiled.kernel_rank);
  }
  if (!compiled.wide_offsets && !pieces_are_large(problem, compiled.kernel_rank)) {
    refuse(call, "these operands need 64-bit offsets, but the prepared kernel has 32-bit ones");
  }
  if (compiled.cut.peels && !can_peel(problem)) {
    refuse(call, "output 0 is not contiguous and aligned to its elements, as the prepared one was");
  }
  for (int i = 0; i < problem.values(); ++i) {
    const MapOperand& operand = problem.operands[i];
    check_access_serves(call, operand, plan_operand(problem, operand, compiled.cut, true),
                        compiled.operands[i], problem.count != 1 && !selects_within_rows(problem));
  }
}

int block_threads_for(const MapProblem& problem, const Tuning& tuning) {
  return is_masked(problem) ? std::max(tuning.block_threads, masked_block_threads)
                            : tuning.block_threads;
}

RowCut unless_singles(const MapProblem& problem, RowCut cut) {
  return selects_within_rows(problem) ? RowCut{.vector = cut.vector, .singles = true} : cut;
}

MapPlan plan_source_rows(const MapProblem& problem, const MapSetting& setting, RowCut cut) {
  MapPlan plan;
  plan.dependent_launch = setting.dependent_launch;
  plan.cut = cut;
  plan.unroll = choose_unroll(problem, cut.vector, setting.tuning);
  plan.selectors = problem.selectors;
  plan_operands(problem, plan, true, setting.tuning.non_temporal);
  return plan;
}

const LambdaKernel& first_to_serve(std::span<const LambdaKernel> kernels,
                                   const MapProblem& problem) {
  return *std::find_if(kernels.begin(), kernels.end() - 1,
                       [&](const LambdaKernel& candidate) { return serves(candidate, problem); });
}

MapPlan plan_lambda_rows(const MapProblem& problem, const MapSetting& setting,
                         const LambdaKernel& kernel, RowCut cut) {
  MapPlan plan;
  plan.dependent_launch = setting.dependent_launch;
  plan.lambda_kernel = &kernel;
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

MapPlan plan_for_cpu(const MapProblem& problem) {
  MapPlan plan;
  plan_operands(problem, plan, true, false);
  return plan;
}

MapPlan plan_source_on_gpu(const MapProblem& problem, const MapSetting& setting) {
  const Tuning& tuning = setting.tuning;
  const int vector = choose_vector(problem, tuning);
  MapPlan plan = plan_source_rows(problem, setting,
                                  unless_singles(problem, {vector, should_peel(problem, vector)}));
  plan.block_threads = block_threads_for(problem, tuning);
  plan.wide_offsets = !problem.fits_narrow_offsets;
  plan.kernel_rank =
      std::min(problem.rank, rank_capacity(problem.operands.size(), plan.wide_offsets, 0));
  share_out_slots(problem, setting.target, plan);
  if (wants_tiles(problem, tuning, plan)) {
    try_tiles(problem, setting, tuning.tile_threads, plan);
  }
  return plan;
}

MapPlan plan_lambda_on_gpu(const MapProblem& problem, const MapSetting& setting,
                           const Lambda& lambda) {
  const Tuning& tuning = setting.tuning;
  const LambdaKernel& kernel = first_to_serve(lambda.rows, problem);
  RowCut cut = {kernel.vector, kernel.serves_strided && should_peel(problem, kernel.vector)};
  if (kernel.serves_strided && should_spread(problem, cut)) {
    cut = {.vector = kernel.vector, .spreads = true};
  }
  MapPlan plan = plan_lambda_rows(problem, setting, kernel, unless_singles(problem, cut));
  plan.block_threads = std::min(block_threads_for(problem, tuning), lambda_block_threads);
  share_out_slots(problem, setting.target, plan);
  if (!lambda.tiles.empty() && !plan.cut.spreads && wants_tiles(problem, tuning, plan) &&
      try_tiles(problem, setting, std::min(tuning.tile_threads, lambda_block_threads), plan)) {
    plan.lambda_kernel = &*std::find_if(
        lambda.tiles.begin(), lambda.tiles.end() - 1,
        [&](const LambdaKernel& candidate) { return has_dtypes(candidate, problem); });
  }
  return plan;
}

void check_threads(std::string_view call, const char* field, int threads, int wave_size) {
  if (wave_size < 1 || threads < 1 || threads > 1024 || threads % wave_size != 0) {
    refuse(call, "the tuning's {} is {}, but must be a multiple of the wave size {} up to 1024",
           field, threads, wave_size);
  }
}

}  // namespace

MapSetting::MapSetting(std::string_view call, const Target& chosen, const Options& options)
    : target(chosen),
      tuning(options.tuning.value_or(chosen.tuning)),
      dependent_launch(options.dependent_launch) {
  check_threads(call, "block_threads", tuning.block_threads, target.wave_size);
  check_threads(call, "tile_threads", tuning.tile_threads, target.wave_size);
  if (tuning.thread_bytes < 1 || tuning.thread_bytes > 256) {
    refuse(call, "the tuning's thread_bytes is {}, but must be from 1 to 256", tuning.thread_bytes);
  }
  if (!std::has_single_bit(static_cast<unsigned>(tuning.vector_bytes)) ||
      static_cast<unsigned>(tuning.vector_bytes) > 64) {
    refuse(call, "the tuning's vector_bytes is {}, but must be a power of two up to 64",
           tuning.vector_bytes);
  }
  if (tuning.tile_bytes < 256 || tuning.tile_bytes > 49152) {
    refuse(call, "the tuning's tile_bytes is {}, but must be from 256 to 49152", tuning.tile_bytes);
  }
}

MapPlan plan_source_map(const MapProblem& problem, const MapSetting& setting) {
  return setting.target.vendor == Vendor::cpu ? plan_for_cpu(problem)
                                              : plan_source_on_gpu(problem, setting);
}

MapPlan plan_same_kernel(std::string_view call, const MapProblem& problem,
                         const MapSetting& setting, const MapPlan& compiled) {
  MapPlan plan;
  plan.dependent_launch = compiled.dependent_launch;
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
    share_out_slots(problem, setting.target, plan);
  }
  return plan;
}

MapPlan plan_lambda_map(const MapProblem& problem, const MapSetting& setting,
                        const Lambda& lambda) {
  if (setting.target.vendor == Vendor::cpu) {
    return plan_for_cpu(problem);
  }
  return plan_lambda_on_gpu(problem, setting, lambda);
}

MapPlan plan_source_batch(const MapProblem& row, const MapSetting& setting) {
  const int vector = choose_vector(row, setting.tuning);
  const RowCut cut{vector, vector > 1 && can_peel(row)};
  MapPlan plan = plan_source_rows(row, setting, has_aligned_vectors(row, cut) ? cut : RowCut{});
  plan.block_threads = setting.tuning.block_threads;
  plan.wide_offsets = false;
  plan.list_bytes = setting.target.argument_bytes;
  return plan;
}

std::optional<MapPlan> plan_lambda_batch(const MapProblem& row, const MapSetting& setting,
                                         const Lambda& lambda) {
  if (lambda.lists.empty() || lambda.lists[0].list_bytes > setting.target.argument_bytes) {
    return std::nullopt;
  }
  const LambdaKernel& kernel = first_to_serve(lambda.lists, row);
  RowCut cut{kernel.vector, kernel.serves_strided && can_peel(row)};
  if (!has_aligned_vectors(row, cut)) {
    cut = {.vector = kernel.vector, .spreads = true};
  }
  return plan_lambda_rows(row, setting, kernel, cut);
}

}  // namespace weft::detail
