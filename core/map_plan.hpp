// How a map is done: a pure function of the problem and the target.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "core/problem.hpp"
#include "weft/detail/lambda.hpp"

namespace weft::detail {

struct OperandPlan {
  Access access;
  /// The bytes of one access.
  u8 access_bytes;
  bool non_temporal = false;
};

/// On the CPU only `operands` has meaning.
struct MapPlan {
  int vector = 1;
  /// The most slots that the kernel gives a thread, and how many this problem does.
  int unroll = 1;
  int slots_per_thread = 1;
  int block_threads = 1;
  /// The axes that one launch can take. The host loops over any others.
  int kernel_rank = 1;
  bool wide_offsets = true;
  /// Null for source text.
  const LambdaKernel* lambda_kernel = nullptr;
  InlineVector<OperandPlan, max_operands + 1> operands;
};

/// The call's own tuning if it has one, checked, else the target's.
const Tuning& choose_tuning(std::string_view call, const Target& target, const Options& options);

/// For a kernel that will be compiled to fit.
MapPlan plan_source_map(const MapProblem& problem, const Target& target, const Tuning& tuning);

/// For the first of `kernels` that serves the problem.
MapPlan plan_lambda_map(const MapProblem& problem, const Target& target, const Tuning& tuning,
                        std::span<const LambdaKernel> kernels);

/// The largest power of two, up to the widest access, that divides the address of every row.
int row_alignment(const MapProblem& problem, const MapOperand& operand);

inline bool is_contiguous(const MapOperand& operand) {
  return operand.is_tensor() && operand.strides[0] == size_of(operand.dtype);
}

}  // namespace weft::detail
