// Which GPU kernel a reduction takes, and how it goes through memory. None of this depends on the
// accumulator, so source text can be planned before it is compiled.
#pragma once

#include <optional>
#include <string_view>

#include "core/axis_order.hpp"
#include "kernels/common/row_access.hpp"
#include "kernels/reduce/problem.hpp"
#include "weft/detail/prebuilt_reducer.hpp"

namespace weft::detail {

/// The constants of one kernel.
struct ReduceKernelShape {
  /// Whether a vector lies across the outputs, and not along the reduced axes.
  bool across = false;
  int vector = 1;
  int unroll = 1;
  int rank = 2;
  /// Whether it serves more than one reduced axis.
  bool has_outer_axes = true;
  /// Of its arguments, if it takes a table of rows.
  int list_bytes = 0;

  friend bool operator==(const ReduceKernelShape&, const ReduceKernelShape&) = default;
};

struct ReduceWalk {
  ReduceKernelShape kernel;
  /// Null for source text.
  const PrebuiltKernel* compiled = nullptr;
  /// In the order in which neighbouring threads step along them.
  AxisList kept;
  AxisList reduced;
  /// -1 where there is no axis of its kind.
  int vector_axis = -1;
  /// A vector takes an element from each equal part of that axis, so that neighbouring threads read
  /// neighbouring elements.
  bool spreads = false;
  /// Vectors start where input 0 is aligned.
  bool peels = false;
  /// Whether the main input's nearest elements belong to one output.
  bool reduces_rows = true;
  InlineVector<OperandPlan, max_operands + 1> operands;

  friend bool operator==(const ReduceWalk&, const ReduceWalk&) = default;

  /// The outputs of one slot.
  int lanes() const { return kernel.across ? kernel.vector : 1; }
};

/// For a kernel that will be compiled to fit.
ReduceWalk walk_for_source(const ReduceProblem& problem, bool batch_invariant);

/// For the kernel that was compiled for `first`. Throws an ArgumentError where it cannot serve.
ReduceWalk walk_for_same_kernel(std::string_view call, const ReduceProblem& problem,
                                bool batch_invariant, const ReduceWalk& first);

ReduceWalk walk_for_prebuilt(const ReduceProblem& problem, bool batch_invariant,
                             const PrebuiltReducer& reducer);

/// For one set of a list. A list may have any number of layouts, so they share few kernels.
ReduceWalk walk_for_source_set(const ReduceProblem& problem, bool batch_invariant);

// For one row among a list's, which all have one output.

ReduceWalk walk_for_source_batch(const ReduceProblem& row, const Target& target);
/// Nothing if the reducer has no such kernel for the target.
std::optional<ReduceWalk> walk_for_prebuilt_batch(const ReduceProblem& row, const Target& target,
                                                  const PrebuiltReducer& reducer);

}  // namespace weft::detail
