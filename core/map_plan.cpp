#include "core/map_plan.hpp"

#include <algorithm>
#include <bit>

#include "core/errors.hpp"
#include "core/map_launches.hpp"

namespace weft::detail {
namespace {

/// Past these, a thread holds so many registers that too few threads stay resident.
constexpr int max_unroll = 8;
constexpr int max_thread_elements = 32;

int alignment_of_bits(u64 bits) {
  return 1 << std::countr_zero(bits | widest_access);
}

/// `exact_width` is for a kernel that can use any access width, and not only the widest.
OperandPlan plan_operand(const MapProblem& problem, const MapOperand& operand, int vector,
                         bool exact_width) {
  const int size = size_of(operand.dtype);
  if (!operand.is_tensor()) {
    return {operand.use == Use::index ? Access::index : Access::scalar, static_cast<u8>(size)};
  }
  const int alignment = row_alignment(problem, operand);
  const int widest = std::min(widest_access, vector * size);
  if (is_contiguous(operand) && (exact_width || alignment >= widest)) {
    return {Access::vector, static_cast<u8>(std::min(alignment, widest))};
  }
  const int element_bytes = exact_width ? std::min(alignment, size) : alignment_of(operand.dtype);
  return {operand.strides[0] == 0 ? Access::broadcast : Access::strided,
          static_cast<u8>(element_bytes)};
}

/// Whether each element is used once. A broadcast operand comes from the cache.
bool is_streamed(const MapProblem& problem, const MapOperand& operand) {
  const auto* const end = operand.strides.begin() + problem.rank;
  return operand.is_tensor() && std::find(operand.strides.begin(), end, 0) == end;
}

void plan_operands(const MapProblem& problem, MapPlan& plan, bool exact_width, bool non_temporal) {
  for (const MapOperand& operand : problem.operands) {
    OperandPlan& planned =
        plan.operands.push_back(plan_operand(problem, operand, plan.vector, exact_width));
    planned.non_temporal =
        non_temporal && planned.access == Access::vector && is_streamed(problem, operand);
  }
}

/// Gives the widest output one full access. Two for each thread would each fill half of a sector.
int choose_vector(const MapProblem& problem, const Tuning& tuning) {
  int widest_output = 1;
  int widest = 1;
  int element_bytes = 0;
  bool stores_vectors = false;
  for (const MapOperand& operand : problem.operands) {
    if (operand.is_tensor() && operand.strides[0] != 0) {
      const int size = size_of(operand.dtype);
      widest_output = operand.use == Use::output ? std::max(widest_output, size) : widest_output;
      widest = std::max(widest, size);
      element_bytes += size;
      stores_vectors = stores_vectors || (operand.use == Use::output && is_contiguous(operand));
    }
  }
  // Strided stores coalesce best when neighbouring threads take neighbouring elements.
  int vector = stores_vectors ? widest_access / widest_output : 1;
  // A lone row's length is left out, so that it never decides which kernel is compiled.
  const auto mostly_tail = [&] {
    return problem.rank > 1 && problem.extents[0] % vector > problem.extents[0] / vector / 2;
  };
  while (vector > 1 && (vector * widest > tuning.vector_bytes ||
                        vector * element_bytes > max_slot_bytes || mostly_tail())) {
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
  return std::clamp(tuning.thread_bytes / (vector * streamed_bytes), 1,
                    std::min(max_unroll, max_thread_elements / vector));
}

/// A small problem gives each thread less, so that it still fills the chip.
void share_out_slots(const MapProblem& problem, const Target& target, MapPlan& plan) {
  constexpr i64 busy_threads_per_unit = 1024;
  const i64 busy_elements = busy_threads_per_unit * target.compute_units * plan.vector;
  plan.slots_per_thread = plan.unroll;
  while (plan.slots_per_thread > 1 && problem.count < busy_elements * plan.slots_per_thread) {
    plan.slots_per_thread /= 2;
  }
}

/// A kernel with 32-bit offsets serves a larger problem in pieces, unless they would be small.
bool pieces_are_large(const MapProblem& problem, int kernel_rank) {
  constexpr i64 large_piece = 1 << 22;
  MapPlan narrow;
  narrow.kernel_rank = kernel_rank;
  narrow.wide_offsets = false;
  return fits_narrow_offsets(problem) ||
         MapLaunches(problem, narrow).count() <= problem.count / large_piece;
}

bool serves(const LambdaKernel& kernel, const MapProblem& problem) {
  for (int i = 0; i < problem.operands.size(); ++i) {
    const MapOperand& operand = problem.operands[i];
    if (!contains(kernel.dtypes[i], operand.dtype) ||
        (!kernel.serves_strided &&
         plan_operand(problem, operand, kernel.vector, false).access == Access::strided)) {
      return false;
    }
  }
  return pieces_are_large(problem, kernel.rank);
}

MapPlan plan_for_cpu(const MapProblem& problem) {
  MapPlan plan;
  plan_operands(problem, plan, true, false);
  return plan;
}

}  // namespace

int row_alignment(const MapProblem& problem, const MapOperand& operand) {
  u64 bits = operand.address();
  for (int axis = 1; axis < problem.rank; ++axis) {
    bits |= static_cast<u64>(operand.strides[axis]);
  }
  return alignment_of_bits(bits);
}

const Tuning& choose_tuning(std::string_view call, const Target& target, const Options& options) {
  const Tuning& tuning = options.tuning ? *options.tuning : target.tuning;
  if (target.wave_size < 1 || tuning.block_threads < 1 || tuning.block_threads > 1024 ||
      tuning.block_threads % target.wave_size != 0) {
    refuse(
        call,
        "the tuning's block_threads is {}, but must be a multiple of the wave size {} up to 1024",
        tuning.block_threads, target.wave_size);
  }
  if (tuning.thread_bytes < 1 || tuning.thread_bytes > 256) {
    refuse(call, "the tuning's thread_bytes is {}, but must be from 1 to 256", tuning.thread_bytes);
  }
  if (!std::has_single_bit(static_cast<unsigned>(tuning.vector_bytes)) ||
      static_cast<unsigned>(tuning.vector_bytes) > 64) {
    refuse(call, "the tuning's vector_bytes is {}, but must be a power of two up to 64",
           tuning.vector_bytes);
  }
  return tuning;
}

MapPlan plan_source_map(const MapProblem& problem, const Target& target, const Tuning& tuning) {
  if (target.vendor == Vendor::cpu) {
    return plan_for_cpu(problem);
  }
  MapPlan plan;
  plan.vector = choose_vector(problem, tuning);
  plan.unroll = choose_unroll(problem, plan.vector, tuning);
  plan.block_threads = tuning.block_threads;
  plan.wide_offsets = !fits_narrow_offsets(problem);
  plan.kernel_rank =
      std::min(problem.rank, rank_capacity(problem.operands.size(), plan.wide_offsets, 0));
  plan_operands(problem, plan, true, tuning.non_temporal);
  share_out_slots(problem, target, plan);
  return plan;
}

MapPlan plan_lambda_map(const MapProblem& problem, const Target& target, const Tuning& tuning,
                        std::span<const LambdaKernel> kernels) {
  if (target.vendor == Vendor::cpu) {
    return plan_for_cpu(problem);
  }
  const LambdaKernel& kernel =
      *std::find_if(kernels.begin(), kernels.end() - 1,
                    [&](const LambdaKernel& candidate) { return serves(candidate, problem); });
  MapPlan plan;
  plan.lambda_kernel = &kernel;
  plan.vector = kernel.vector;
  plan.unroll = kernel.unroll;
  plan.block_threads = std::min(tuning.block_threads, lambda_block_threads);
  plan.kernel_rank = kernel.rank;
  plan.wide_offsets = kernel.is_general;
  plan_operands(problem, plan, false, tuning.non_temporal && !kernel.is_general);
  share_out_slots(problem, target, plan);
  return plan;
}

}  // namespace weft::detail
