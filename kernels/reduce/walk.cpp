#include "kernels/reduce/walk.hpp"

#include <algorithm>

#include "core/support/errors.hpp"
#include "core/support/integers.hpp"

namespace weft::detail {
namespace {

// These were measured on an H100. A thread takes several rows that are shorter, because one would
// keep too little in flight, or peeling would leave too much of it over.
constexpr i64 least_aligned_row_bytes = 64;
constexpr i64 fewest_peeled_vectors = 6;
/// A spread axis that does not divide has slots that repeat outputs, so it must be this long.
constexpr i64 fewest_spread_vectors = 4;
/// Columns this long fill whole batches of vectors that lie down them.
constexpr i64 long_column = 128;
/// Such vectors beat those across the columns, if those repeat more than one in this many outputs.
constexpr i64 columns_per_repeat = 32;
/// The columns that a thread takes, where combining their totals is costly.
constexpr int costly_lanes = 2;

class WalkPlanner {
 public:
  WalkPlanner(const ReduceProblem& problem, bool batch_invariant, bool exact_width)
      : problem_(problem),
        main_(problem.main()),
        batch_invariant_(batch_invariant),
        exact_width_(exact_width) {
    for (int axis = 0; axis < problem.rank; ++axis) {
      (axis < problem.kept_rank ? walk_.kept : walk_.reduced).push_back(axis);
    }
    const auto is_nearer = [&](int a, int b) {
      return std::pair(distance_of(main_.strides[a]), a) <
             std::pair(distance_of(main_.strides[b]), b);
    };
    std::sort(walk_.kept.begin(), walk_.kept.end(), is_nearer);
    walk_.reduces_rows =
        walk_.kept.empty() || std::any_of(walk_.reduced.begin(), walk_.reduced.end(),
                                          [&](int axis) { return is_nearer(axis, walk_.kept[0]); });
  }

  bool reduces_rows() const { return walk_.reduces_rows; }

  /// Returns the kept axis that vectors could lie along, or -1.
  int across_axis(int vector) const {
    if (batch_invariant_ || problem_.is_in_place || walk_.kept.empty() || vector == 1) {
      return -1;
    }
    const int nearest = walk_.kept[0];
    const auto is_long = [&](int axis) {
      return problem_.extents[axis] >= fewest_spread_vectors * vector;
    };
    if (has_whole_vectors(nearest, vector)) {
      return nearest;
    }
    const auto* found = std::find_if(walk_.kept.begin(), walk_.kept.end(), is_long);
    return found == walk_.kept.end() ? -1 : *found;
  }

  bool prefers_across(int along_vector, int across_vector, const Forced& forced) const {
    const int axis = across_axis(across_vector);
    if (axis < 0 || forced.reduce.across) {
      return axis >= 0 && forced.reduce.across == true;
    }
    if (!walk_.reduces_rows) {
      const i64 repeated = problem_.extents[axis] % across_vector * (across_vector - 1);
      return (axis == walk_.kept[0] && repeated <= problem_.extents[axis] / columns_per_repeat) ||
             problem_.reduced_count < long_column;
    }
    const int row = walk_.reduced[0];
    return has_whole_vectors(row, along_vector)
               ? problem_.extents[row] * size_of(main_.dtype) < least_aligned_row_bytes
               : problem_.extents[row] < fewest_peeled_vectors * along_vector;
  }

  /// Returns the walk for `kernel`. With `needs_vectors`, rows are peeled however short they are.
  ReduceWalk with(ReduceKernelShape kernel, bool needs_vectors = false) {
    walk_.kernel = kernel;
    if (kernel.across) {
      walk_.vector_axis = across_axis(kernel.vector);
      walk_.spreads = !has_whole_vectors(walk_.vector_axis, kernel.vector);
    } else if (!walk_.reduced.empty()) {
      walk_.vector_axis = walk_.reduced[0];
      cut_rows(needs_vectors);
    }
    for (const ProblemOperand& operand : problem_.operands) {
      walk_.operands.push_back(access_to(operand));
    }
    return walk_;
  }

 private:
  static int vector_alignment(const ProblemOperand& operand, int vector) {
    return std::min(widest_access, vector * size_of(operand.dtype));
  }

  static bool is_adjacent(const ProblemOperand& operand, int axis) {
    return operand.strides[axis] == size_of(operand.dtype);
  }

  bool is_aligned(int axis, int vector) const {
    return alignment_along(problem_, main_, axis) >= vector_alignment(main_, vector);
  }

  bool has_whole_vectors(int axis, int vector) const {
    return is_adjacent(main_, axis) && problem_.extents[axis] % vector == 0 &&
           is_aligned(axis, vector);
  }

  void cut_rows(bool needs_vectors) {
    const int row = walk_.vector_axis;
    const int vector = walk_.kernel.vector;
    const int size = size_of(main_.dtype);
    if (batch_invariant_ || vector == 1 || (is_adjacent(main_, row) && is_aligned(row, vector))) {
      return;
    }
    // A lone row's length is left out, so that it never decides which kernel is compiled.
    walk_.peels = is_adjacent(main_, row) && is_adjacent(first_input(), row) &&
                  first_input().is_tensor() && size_of(first_input().dtype) == size &&
                  first_input().address() % size == 0 &&
                  (needs_vectors || problem_.rank == 1 ||
                   problem_.extents[row] >= fewest_peeled_vectors * vector);
    // A few neighbouring rows of narrow columns make for longer requests to memory.
    walk_.spreads = !walk_.peels && (walk_.reduces_rows || vector * size > widest_access);
  }

  const ProblemOperand& first_input() const { return problem_.operands[problem_.outputs]; }

  OperandPlan access_to(const ProblemOperand& operand) const {
    const int axis = walk_.vector_axis;
    const int size = size_of(operand.dtype);
    if (operand.use == Use::index && operand.position >= 0 && axis >= 0 &&
        operand.strides[axis] == 1 && exact_width_ && !walk_.spreads && !walk_.peels) {
      return adjacent_indices(walk_.kernel.vector, alignment_along(problem_, operand, axis));
    }
    if (!operand.is_tensor()) {
      return access_without_memory(operand);
    }
    if (operand.use == Use::output && !walk_.kernel.across) {
      return element_access(operand, false, exact_width_);
    }
    if ((axis < 0 || is_adjacent(operand, axis)) && !walk_.spreads) {
      // In a peeled row, only an operand of the leader's size can stay in step with it.
      const bool follows = walk_.peels && size == size_of(first_input().dtype);
      const int alignment =
          std::min(alignment_along(problem_, operand, axis, follows ? &first_input() : nullptr),
                   walk_.peels && !follows ? size : widest_access);
      if (const auto planned =
              vector_access(operand, walk_.kernel.vector, alignment, exact_width_)) {
        return *planned;
      }
    }
    return element_access(operand, axis >= 0 && operand.strides[axis] == 0, exact_width_);
  }

  const ReduceProblem& problem_;
  const ProblemOperand& main_;
  bool batch_invariant_;
  bool exact_width_;
  ReduceWalk walk_;
};

// A prebuilt reducer's fast kernels read a lone input from memory, so it must be a tensor.

bool serves(const PrebuiltKernel& kernel, const ReduceProblem& problem,
            const PrebuiltReducer& reducer) {
  return has_dtypes(kernel, problem) &&
         (reducer.inputs != 1 || problem.operands[problem.outputs].is_tensor());
}

int unroll_of(const PrebuiltKernel& kernel, const ReduceProblem& problem,
              const PrebuiltReducer& reducer) {
  return reducer.inputs == 1 && !kernel.is_general
             ? lone_input_unroll(kernel.vector, size_of(problem.operands[problem.outputs].dtype))
             : kernel.unroll;
}

}  // namespace

ReduceWalk walk_for_source(const ReduceProblem& problem, const Options& options,
                           bool has_costly_totals) {
  InputBytes bytes;
  for (const ProblemOperand& operand : problem.operands) {
    if (operand.use == Use::input) {
      bytes.add(size_of(operand.dtype), size_of(operand.dtype));
    }
  }
  WalkPlanner planner(problem, options.batch_invariant, true);
  const bool across =
      planner.prefers_across(bytes.vector(false), bytes.vector(true), forced_by(options));
  int vector = bytes.vector(across);
  int unroll = bytes.unroll(vector);
  // Fewer and longer columns need fewer registers for their totals, and combine those less often.
  if (has_costly_totals && across && !planner.reduces_rows() &&
      problem.reduced_count >= long_column && vector > costly_lanes) {
    vector = costly_lanes;
    unroll *= 2;
  }
  return planner.with({across, vector, unroll, reduce_rank_capacity(problem.operands.size(), 0),
                       problem.rank > problem.kept_rank + 1});
}

ReduceWalk plan_same_kernel(std::string_view call, const ReduceProblem& problem,
                            const Target& target, const Options& options, const ReduceWalk& first) {
  if (target.vendor == Vendor::cpu || problem.count == 0) {
    return {};
  }
  WalkPlanner planner(problem, options.batch_invariant, true);
  if (first.kernel.across && planner.across_axis(first.kernel.vector) < 0) {
    refuse(call,
           "the prepared kernel takes {} outputs in each thread, and these are too few or in place",
           first.kernel.vector);
  }
  if (const int axes = problem.rank - problem.kept_rank; axes > 1 && !first.kernel.has_outer_axes) {
    refuse(call, "these operands are reduced as {} axes, but the prepared kernel takes one", axes);
  }
  ReduceWalk walk =
      planner.with(first.kernel, first.operands[problem.main_input].access == Access::vector);
  const bool has_vectors =
      first.kernel.across ||
      (walk.vector_axis >= 0 && problem.extents[walk.vector_axis] >= first.kernel.vector);
  for (int i = 0; i < problem.operands.size(); ++i) {
    check_access_serves(call, problem.operands[i], walk.operands[i], first.operands[i],
                        has_vectors);
  }
  walk.operands = first.operands;
  return walk;
}

ReduceWalk walk_for_prebuilt(const ReduceProblem& problem, const Options& options,
                             const PrebuiltReducer& reducer) {
  WalkPlanner planner(problem, options.batch_invariant, false);
  const bool across =
      serves(reducer.across, problem, reducer) &&
      planner.prefers_across(reducer.along.vector, reducer.across.vector, forced_by(options));
  const PrebuiltKernel& kernel =
      across ? reducer.across
             : (serves(reducer.along, problem, reducer) ? reducer.along : reducer.general);
  ReduceWalk walk =
      planner.with({across, kernel.vector, unroll_of(kernel, problem, reducer), kernel.rank});
  walk.prebuilt = &kernel;
  return walk;
}

ReduceWalk walk_for_source_set(const ReduceProblem& problem, const Options& options) {
  ReduceWalk walk = walk_for_source(problem, options, false);
  walk.kernel.has_outer_axes = true;
  bool has_whole_vectors = true;
  for (int i = problem.outputs; i < problem.operands.size(); ++i) {
    const ProblemOperand& input = problem.operands[i];
    const OperandPlan planned = walk.operands[i];
    const int whole = std::min(widest_access, walk.kernel.vector * size_of(input.dtype));
    has_whole_vectors =
        has_whole_vectors && (!input.is_tensor() || planned.access == Access::broadcast ||
                              (planned.access == Access::vector && planned.access_bytes == whole));
  }
  for (int i = 0; i < problem.operands.size() && !has_whole_vectors; ++i) {
    walk.operands[i] = access_for_any_layout(problem.operands[i]);
  }
  return walk;
}

ReduceWalk walk_for_source_batch(const ReduceProblem& row, const Target& target) {
  ReduceWalk walk = walk_for_source_set(row, {});
  walk.kernel.has_outer_axes = false;
  walk.kernel.rank = 2;
  walk.kernel.list_bytes = target.argument_bytes;
  return walk;
}

ReduceWalk walk_for_prebuilt_batch(const ReduceProblem& row, const PrebuiltReducer& reducer) {
  const PrebuiltKernel& fastest = reducer.lists[0];
  const PrebuiltKernel& kernel = serves(fastest, row, reducer) ? fastest : reducer.lists.back();
  ReduceWalk walk = WalkPlanner(row, false, false)
                        .with({false, kernel.vector, unroll_of(kernel, row, reducer), kernel.rank,
                               false, kernel.list_bytes});
  walk.prebuilt = &kernel;
  return walk;
}

}  // namespace weft::detail
