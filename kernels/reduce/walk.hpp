// Which GPU kernel a reduction takes, and how it goes through memory. None of this depends on the
// accumulator, so source text can be planned before it is compiled.
#pragma once

#include <optional>
#include <string_view>

#include "core/axis_order.hpp"
#include "kernels/common/choices.hpp"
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
  /// The size of its arguments if they hold a batch's table, else 0.
  int list_bytes = 0;

  friend bool operator==(const ReduceKernelShape&, const ReduceKernelShape&) = default;
};

struct ReduceWalk {
  ReduceKernelShape kernel;
  /// Is null for a kernel that is compiled at run time.
  const PrebuiltKernel* prebuilt = nullptr;
  /// The axes of each kind, in the order in which neighbouring threads step along them.
  AxisList kept;
  AxisList reduced;
  /// The axis that a vector lies along, or -1 if the problem has none of that kind.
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

  /// Returns the number of outputs in one slot.
  int lanes() const { return kernel.across ? kernel.vector : 1; }
};

/// Plans for a kernel that will be compiled to fit.
/// `has_costly_totals` says that combining two totals costs as much as mapping several elements.
ReduceWalk walk_for_source(const ReduceProblem& problem, const Options& options,
                           bool has_costly_totals);

/// Plans for the kernel that was compiled for `first`, and refuses a problem that it cannot serve.
ReduceWalk plan_same_kernel(std::string_view call, const ReduceProblem& problem,
                            const Target& target, const Options& options, const ReduceWalk& first);

/// Plans for the first of a prebuilt reducer's kernels that serves the problem.
ReduceWalk walk_for_prebuilt(const ReduceProblem& problem, const Options& options,
                             const PrebuiltReducer& reducer);

/// Plans one set of a list. A list may have any number of layouts, so they share few kernels.
ReduceWalk walk_for_source_set(const ReduceProblem& problem, const Options& options);

// These plan a set that is one row, for a batch.
ReduceWalk walk_for_source_batch(const ReduceProblem& row, const Target& target);
ReduceWalk walk_for_prebuilt_batch(const ReduceProblem& row, const PrebuiltReducer& reducer);

}  // namespace weft::detail
