#include "kernels/reduce/problem.hpp"

#include <algorithm>

#include "core/axis_order.hpp"
#include "core/broadcast.hpp"
#include "core/operand_checks.hpp"
#include "core/overlap/overlap.hpp"
#include "core/selectors.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

/// Makes the problem's axes, and remembers which of the user's each one is.
class ReduceBuilder {
 public:
  ReduceBuilder(const Call& call, ReduceProblem& problem)
      : call_(call),
        problem_(problem),
        with_ones_(with_ones(problem.shape, problem.reduced_axes)),
        without_(without_axes(problem.shape, problem.reduced_axes)) {
    problem.rank = 0;
    problem.kept_count = add_axes(false);
    problem.kept_rank = problem.rank;
    problem.reduced_count = add_axes(true);
    if (__builtin_mul_overflow(problem.kept_count, std::max<i64>(problem.reduced_count, 1),
                               &problem.count)) {
      refuse_size();
    }
    if (problem.count == 0) {
      problem.kept_rank = 0;
    }
    if (!has_elements()) {
      problem.rank = problem.kept_rank;
    }
  }

  void add_output(int position) {
    ProblemOperand& operand = describe_operand(call_, true, position, problem_);
    const View& view = call_.outputs[position].view();
    const bool has_ones = view.shape() == with_ones_;
    if (!has_ones && view.shape() != without_) {
      refuse(call_.name, "{} has shape {}, but this reduction of {} gives {}{}", operand.label(),
             to_text(view.shape()), to_text(problem_.shape), to_text(without_),
             without_ == with_ones_ ? "" : " or " + to_text(with_ones_));
    }
    check_tensor(call_, operand, view, problem_.count != 0);
    for (int axis = 0; axis < problem_.kept_rank; ++axis) {
      const int given = user_axes_[axis];
      const int dropped = has_ones ? 0 : std::popcount(problem_.reduced_axes & ((1U << given) - 1));
      operand.strides[axis] = view.strides()[given - dropped] * size_of(operand.dtype);
    }
  }

  void add_input(int position) {
    ProblemOperand& operand = describe_operand(call_, false, position, problem_);
    if (!operand.is_tensor() && operand.use != Use::index) {
      return;
    }
    const View& view = call_.inputs[position].view();
    check_tensor(call_, operand, view, has_elements() && operand.is_tensor());
    operand.has_memory = operand.has_memory && has_elements();
    for (int axis = 0; axis < problem_.rank && has_elements(); ++axis) {
      operand.strides[axis] =
          broadcast_stride(view, problem_.shape.size(), user_axes_[axis]) * operand.stride_unit();
    }
  }

 private:
  bool is_reduced(int axis) const { return (problem_.reduced_axes >> axis & 1) != 0; }
  bool has_elements() const { return problem_.count != 0 && problem_.reduced_count != 0; }

  [[noreturn]] void refuse_size() const {
    refuse(call_.name, "the inputs broadcast to {}, which has more than 2^63 elements",
           to_text(problem_.shape));
  }

  /// Those of one kind, but for extents of 1. Returns their elements.
  i64 add_axes(bool reduced) {
    i64 count = 1;
    bool overflows = false;
    bool is_empty = false;
    for (int axis = problem_.shape.size() - 1; axis >= 0; --axis) {
      const i64 extent = problem_.shape[axis];
      if (is_reduced(axis) == reduced && extent != 1) {
        user_axes_.push_back(axis);
        problem_.extents[problem_.rank++] = extent;
        overflows = __builtin_mul_overflow(count, extent, &count) || overflows;
        is_empty = is_empty || extent == 0;
      }
    }
    if (overflows && !is_empty) {
      refuse_size();
    }
    return count;
  }

  const Call& call_;
  ReduceProblem& problem_;
  /// The two shapes that an output may have.
  Dims with_ones_;
  Dims without_;
  AxisList user_axes_;
};

void find_main_input(ReduceProblem& problem) {
  problem.main_input = 0;
  i64 most = 0;
  for (int i = problem.outputs; i < problem.operands.size(); ++i) {
    if (const i64 bytes = distinct_bytes(problem, problem.operands[i]); bytes > most) {
      most = bytes;
      problem.main_input = i;
    }
  }
}

void arrange_axes(ReduceProblem& problem, bool takes_position, bool batch_invariant) {
  turn_forwards(problem, 0, problem.kept_rank, 0);
  sort_axes(problem, 0, problem.kept_rank, 0);
  problem.kept_rank = merge_axes(problem, 0, problem.kept_rank);
  if (batch_invariant) {
    return;
  }
  // The kernels rely on indices that rise along each axis.
  if (!takes_position) {
    turn_forwards(problem, problem.kept_rank, problem.rank, problem.main_input);
  }
  sort_axes(problem, problem.kept_rank, problem.rank, problem.main_input);
  merge_axes(problem, problem.kept_rank, problem.rank);
}

}  // namespace

i64 ReduceProblem::input_bytes() const {
  i64 bytes = 0;
  for (int i = outputs; i < operands.size() && count != 0 && reduced_count != 0; ++i) {
    bytes += distinct_bytes(*this, operands[i]);
  }
  return bytes;
}

ReduceProblem make_reduce_problem(const Call& call, const Axes& axes, bool batch_invariant) {
  check_operand_count(call);
  refuse_wholes(call);
  if (any_has_selectors(call)) {
    refuse(call.name,
           "an operand is indexed or masked, which a reducer takes only over segments; a Fusion "
           "takes it over any axes");
  }
  if (axes.offsets) {
    refuse(call.name, "the segments were passed as Axes, so the reducer has no kernels for them");
  }
  ReduceProblem problem;
  problem.outputs = call.outputs.size();
  problem.shape = broadcast_inputs(call);
  problem.reduced_axes = reduced_mask(call.name, axes, problem.shape);
  ReduceBuilder builder(call, problem);
  for (int i = 0; i < call.outputs.size(); ++i) {
    builder.add_output(i);
  }
  for (int i = 0; i < call.inputs.size(); ++i) {
    builder.add_input(i);
  }
  if (call.takes_position) {
    add_index(problem, problem.kept_rank);
  }
  find_main_input(problem);
  arrange_axes(problem, call.takes_position, batch_invariant);
  find_ranges(problem);
  problem.is_in_place = false;
  if (problem.count != 0) {
    check_overlap(call.name, problem, problem.kept_rank);
    for (int i = 0; i < problem.outputs; ++i) {
      problem.is_in_place = problem.is_in_place || is_also_input(problem, problem.operands[i]);
    }
  }
  return problem;
}

}  // namespace weft::detail
