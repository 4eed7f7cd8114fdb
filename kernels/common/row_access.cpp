#include "kernels/common/row_access.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/selectors.hpp"
#include "core/support/errors.hpp"
#include "core/support/integers.hpp"

namespace weft::detail {
namespace {

/// The first-level cache keeps up with memory for this many narrow loads of one slot.
constexpr int most_loads_in_slot = 8;
/// Shorter rows use their cache lines well only if the next row is the neighbour in memory.
constexpr i64 line_bytes = 128;

bool next_row_is_nearest(const Problem& problem, const ProblemOperand& operand) {
  return std::none_of(
      operand.strides.begin() + 1, operand.strides.begin() + problem.rank,
      [&](i64 stride) { return stride != 0 && std::abs(stride) < std::abs(operand.strides[1]); });
}

bool access_is_fast(const ProblemOperand& operand, OperandPlan planned, int vector) {
  const int size = size_of(operand.dtype);
  if (operand.use == Use::output) {
    // If a thread made several stores, each would fill only some bytes of its sectors.
    return planned.access == Access::vector &&
           planned.access_bytes == std::min(widest_access, vector * size);
  }
  return planned.access == Access::broadcast ||
         (std::abs(operand.strides[0]) == size &&
          vector * size <= most_loads_in_slot * planned.access_bytes);
}

}  // namespace

OperandPlan access_without_memory(const ProblemOperand& operand) {
  return {operand.use == Use::index ? Access::index : Access::scalar,
          static_cast<u8>(size_of(operand.dtype))};
}

OperandPlan adjacent_indices(int vector, int alignment) {
  const int together = std::min(vector, alignment) >= index_group ? index_group : 1;
  return {Access::index, static_cast<u8>(together * sizeof(i64))};
}

std::optional<OperandPlan> vector_access(const ProblemOperand& operand, int vector, int alignment,
                                         bool exact_width) {
  const int widest = std::min(widest_access, vector * size_of(operand.dtype));
  if (!exact_width && alignment < widest) {
    return std::nullopt;
  }
  return OperandPlan{Access::vector, static_cast<u8>(std::min(alignment, widest))};
}

OperandPlan element_access(const ProblemOperand& operand, bool is_broadcast, bool exact_width) {
  const int bytes = exact_width
                        ? std::min(alignment_of_bits(operand.address()), size_of(operand.dtype))
                        : alignment_of(operand.dtype);
  return {is_broadcast ? Access::broadcast : Access::strided, static_cast<u8>(bytes)};
}

OperandPlan access_for_any_layout(const ProblemOperand& operand) {
  return operand.is_tensor() ? element_access(operand, false, false)
                             : access_without_memory(operand);
}

std::string explain_access(DType dtype, OperandPlan planned) {
  constexpr std::array others = {"one element at a time", "one element at a time",
                                 "broadcast: constant along a row", "scalar, passed by value",
                                 "computed"};
  const int elements = planned.access_bytes / size_of(dtype);
  const bool is_wide =
      planned.access == Access::vector && (elements > 1 || planned.access_bytes == widest_access);
  return (is_wide ? text_of("vectorised, {} bytes ({}) an access", planned.access_bytes,
                            counted(elements, "element"))
                  : others.at(static_cast<int>(planned.access))) +
         (planned.non_temporal ? "; non-temporal" : "");
}

void check_access_serves(std::string_view call, const ProblemOperand& operand, OperandPlan best,
                         OperandPlan compiled, bool has_vectors) {
  if (operand.use == Use::index && has_vectors && best.access_bytes < compiled.access_bytes) {
    refuse(call, "{} does not count in groups as the prepared one did", operand.label());
  }
  if (!operand.is_tensor()) {
    return;
  }
  const bool takes_any_stride = compiled.access == Access::strided || !has_vectors;
  if (!takes_any_stride && best.access != compiled.access) {
    refuse(call, "{} is not {} along a row as the prepared one was", operand.label(),
           compiled.access == Access::vector ? "contiguous" : "constant");
  }
  const int needed = takes_any_stride ? std::min<int>(compiled.access_bytes, size_of(operand.dtype))
                                      : compiled.access_bytes;
  if (best.access_bytes < needed) {
    refuse(call, "{} is not as well aligned as the prepared one was", operand.label());
  }
}

bool has_dtypes(const PrebuiltKernel& kernel, const Problem& problem) {
  for (int i = 0; i < problem.values(); ++i) {
    if (!contains(kernel.dtypes[i], problem.operands[i].dtype)) {
      return false;
    }
  }
  return true;
}

bool is_streamed(const Problem& problem, const ProblemOperand& operand) {
  bool varies = operand.is_tensor();
  for (int axis = 0; varies && axis < problem.rank; ++axis) {
    varies = varies_along(problem, operand, axis);
  }
  return varies;
}

bool can_peel(const Problem& problem) {
  const ProblemOperand& output = problem.operands[0];
  return !problem.has_packed_output() && is_contiguous(output) &&
         (output.address() & (size_of(output.dtype) - 1)) == 0;
}

bool should_peel(const Problem& problem, int vector) {
  constexpr i64 fewest_vectors = 8;
  // A lone row's length is left out, so that it never decides which kernel is compiled.
  return row_alignment(problem, problem.operands[0], {}) < peeled_alignment(problem, vector) &&
         can_peel(problem) && (problem.rank == 1 || problem.extents[0] >= fewest_vectors * vector);
}

bool should_spread(const Problem& problem, RowCut cut) {
  // A narrower element would leave each of a wave's accesses short of a cache line.
  constexpr int least_element_bytes = 4;
  constexpr int fewest_misaligned = 3;
  int misaligned = 0;
  for (const ProblemOperand& operand : problem.operands) {
    if (operand.is_tensor() && operand.strides[0] != 0) {
      if (!is_contiguous(operand) || size_of(operand.dtype) < least_element_bytes) {
        return false;
      }
      misaligned += plan_operand(problem, operand, cut, false).access == Access::strided ? 1 : 0;
    }
  }
  return misaligned >= fewest_misaligned && problem.extents[0] >= line_bytes * cut.vector;
}

int peeled_alignment(const Problem& problem, int vector) {
  return std::min(widest_access, vector * size_of(problem.operands[0].dtype));
}

i64 slots_in_row(const Problem& problem, RowCut cut, i64 elements) {
  if (cut.singles) {
    return elements;
  }
  const int longest_head =
      cut.peels ? (peeled_alignment(problem, cut.vector) / size_of(problem.operands[0].dtype)) - 1
                : 0;
  const i64 fewest_vectors = std::max<i64>(elements - longest_head, 0) >>
                             std::countr_zero(static_cast<unsigned>(cut.vector));
  return elements - (fewest_vectors * (cut.vector - 1));
}

int row_alignment(const Problem& problem, const ProblemOperand& operand, RowCut cut) {
  if (cut.peels) {
    const ProblemOperand& output = problem.operands[0];
    return peeled_row_alignment(problem, operand, output,
                                peeled_alignment(problem, cut.vector) / size_of(output.dtype));
  }
  return alignment_along(problem, operand, 0);
}

int alignment_along(const Problem& problem, const ProblemOperand& operand, int axis,
                    const ProblemOperand* leader) {
  u64 bits =
      (operand.address() - (leader == nullptr ? 0 : leader->address())) | operand.index_step();
  for (int other = 0; other < problem.rank; ++other) {
    bits |= other == axis
                ? 0
                : operand.strides[other] - (leader == nullptr ? 0 : leader->strides[other]);
  }
  return alignment_of_bits(bits);
}

int peeled_row_alignment(const Problem& problem, const ProblemOperand& operand,
                         const ProblemOperand& leader, int elements) {
  // The head is as many elements as the leader is short of its alignment, so what counts is how far
  // this operand is out of step with that one.
  const i64 size = operand.stride_unit();
  const i64 leader_size = size_of(leader.dtype);
  u64 bits = (operand.address() - (leader.address() / leader_size * size)) | (elements * size) |
             operand.index_step();
  for (int axis = 1; axis < problem.rank; ++axis) {
    bits |= operand.strides[axis] - (static_cast<u64>(leader.strides[axis] / leader_size) * size);
  }
  return alignment_of_bits(bits);
}

OperandPlan plan_operand(const Problem& problem, const ProblemOperand& operand, RowCut cut,
                         bool exact_width) {
  if (operand.use == Use::index && operand.strides[0] == 1 && exact_width) {
    return adjacent_indices(cut.vector, row_alignment(problem, operand, cut));
  }
  if (!operand.is_tensor()) {
    return access_without_memory(operand);
  }
  if (is_contiguous(operand) && !cut.spreads) {
    if (const auto planned =
            vector_access(operand, cut.vector, row_alignment(problem, operand, cut), exact_width)) {
      return *planned;
    }
  }
  return element_access(operand, operand.strides[0] == 0, exact_width);
}

bool has_aligned_vectors(const Problem& problem, RowCut cut) {
  return std::ranges::all_of(problem.operands, [&](const ProblemOperand& operand) {
    return !is_contiguous(operand) ||
           plan_operand(problem, operand, cut, false).access == Access::vector;
  });
}

bool rows_are_fast(const Problem& problem, RowCut cut, std::span<const OperandPlan> operands) {
  const i64 row = problem.extents[0];
  const int output_size = size_of(problem.operands[0].dtype);
  // Each element left over takes a slot, and more than one for every 64 bytes is too slow.
  const i64 left_over = slots_in_row(problem, cut, row) - (row / cut.vector);
  const bool moves_little = cut.vector * output_size < 8 && (cut.vector == 1 || row < 64);
  if (left_over * 64 > row * output_size || moves_little) {
    return false;
  }
  for (int i = 0; i < problem.operands.size(); ++i) {
    const ProblemOperand& operand = problem.operands[i];
    if (operand.is_tensor() &&
        (!access_is_fast(operand, operands[i], cut.vector) ||
         (row * size_of(operand.dtype) < line_bytes && !next_row_is_nearest(problem, operand)))) {
      return false;
    }
  }
  return true;
}

}  // namespace weft::detail
