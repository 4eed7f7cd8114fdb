// A reduction's operands, checked and brought to one set of axes.
#pragma once

#include "core/problem.hpp"
#include "weft/axes.hpp"

namespace weft::detail {

/// `shape` is what the inputs broadcast to, and `count` is 0 only if the outputs are empty. The
/// kept axes come first, in the order of output 0. The reduced ones follow, along which the outputs
/// have strides of 0. There may be none of either kind. The index is the last operand.
struct ReduceProblem : Problem {
  int kept_rank;
  i64 kept_count;
  i64 reduced_count;
  /// Bit k stands for axis k of `shape`.
  u32 reduced_axes;
  /// The tensor input with most bytes, which the axes are ordered for. 0 if there is none.
  int main_input;
  bool is_in_place;

  const ProblemOperand& main() const { return operands[main_input]; }
  /// Counts the inputs' distinct elements.
  i64 input_bytes() const;
};

/// With `batch_invariant` the reduced axes stay as the user sees them, the last first. Else they
/// are ordered and merged for the main input.
ReduceProblem make_reduce_problem(const Call& call, const Axes& axes, bool batch_invariant);

}  // namespace weft::detail
