// As much of a line kernel's plan as decides its code: its vectors, and each operand's access.
#pragma once

#include "kernels/common/row_access.hpp"
#include "kernels/lines/problem.hpp"

namespace weft::detail {

struct LineWalk {
  /// Whether neighbouring threads take neighbouring lines. Vectors then lie across the lines too.
  bool is_across = false;
  int vector = 1;
  int threads = 0;
  /// Whether a sort's positions or groups need 64 bits.
  bool is_wide = false;
  /// Whether a whole wave goes across the lines of each segment.
  bool is_wave_across = false;
  const PrebuiltKernel* prebuilt = nullptr;
  InlineVector<OperandPlan, max_operands + 1> operands;

  int lanes() const { return is_across ? vector : 1; }
  /// Returns the problem's axis that a vector lies along.
  int lane_axis(const LineProblem& problem) const { return is_across ? problem.line_rank : 0; }
};

LineWalk walk_for_source(const LineProblem& problem, const Target& target, const Options& options);
LineWalk walk_for_prebuilt(const LineProblem& problem, const Options& options,
                           const PrebuiltLines& kernels);
/// Refuses operands that the kernel of a prepared call cannot serve.
LineWalk plan_same_kernel(std::string_view call, const LineProblem& problem, const Target& target,
                          const Options& options, const LineWalk& first);

/// Returns the stored size of one element of each input that is in memory.
int input_bytes_of(const Problem& problem);

}  // namespace weft::detail
