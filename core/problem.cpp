#include "core/problem.hpp"

#include <algorithm>
#include <limits>

#include "core/axis_order.hpp"
#include "core/broadcast.hpp"
#include "core/operand_checks.hpp"
#include "core/overlap/footprints.hpp"
#include "core/selectors.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

void check_shape(const Call& call, const ProblemOperand& operand, const View& view) {
  const Dims& shape = call.outputs[0].view().shape();
  if (operand.use == Use::output && view.shape() != shape) {
    refuse(call.name, "{} has shape {}, but output 0 has shape {}", operand.label(),
           to_text(view.shape()), to_text(shape));
  }
  if (operand.use == Use::input && !broadcasts_to(view.shape(), shape)) {
    refuse(call.name, "{} has shape {}, which does not broadcast to the output's shape {}",
           operand.label(), to_text(view.shape()), to_text(shape));
  }
}

void add_operand(const Call& call, Problem& problem, bool is_output, int position) {
  ProblemOperand& operand = describe_operand(call, is_output, position, problem);
  if (!operand.is_tensor() && operand.use != Use::index) {
    return;
  }
  const View& view = call.given(operand).view();
  check_shape(call, operand, view);
  operand.is_packed = view.is_packed();
  check_tensor(call, operand, view,
               problem.count != 0 && operand.is_tensor() &&
                   index_of(call.given(operand)) == nullptr && !operand.is_packed);
  operand.payload[0] *= operand.is_packed ? 2 : 1;
  const int rank = problem.shape.size();
  for (int axis = 0; axis < rank && problem.count != 0; ++axis) {
    operand.strides[rank - 1 - axis] = broadcast_stride(view, rank, axis) * operand.stride_unit();
  }
}

/// No element or one is planned as a contiguous row, so that it needs no kernel of its own.
void make_trivial_row(Problem& problem) {
  problem.rank = 1;
  problem.extents[0] = problem.count;
  for (ProblemOperand& operand : problem.operands) {
    operand.strides[0] = operand.is_tensor() ? size_of(operand.dtype) : 0;
  }
}

void add_call_selectors(const Call& call, Problem& problem) {
  AxisList given_axes;
  for (int axis = problem.rank - 1; axis >= 0; --axis) {
    given_axes.push_back(axis);
  }
  add_selectors(call, {given_axes.begin(), given_axes.end()}, problem);
}

/// The axes of a scattered output's index go where the axis that it picks from would.
void sort_for_output(Problem& problem) {
  if (mover_of(problem, problem.operands[0]) == nullptr ||
      problem.operands.size() == max_problem_operands) {
    sort_axes(problem, 0, problem.rank, 0);
    return;
  }
  ProblemOperand& leader = problem.operands.push_back(problem.operands[0]);
  std::replace(leader.strides.begin(), leader.strides.end(), i64{0},
               static_cast<i64>(leader.payload[1]));
  sort_axes(problem, 0, problem.rank, problem.operands.size() - 1);
  problem.operands.erase(problem.operands.size() - 1);
}

}  // namespace

void add_index(Problem& problem, int first_axis) {
  ProblemOperand& index = problem.operands.push_back();
  index.dtype = DType::i64;
  index.use = Use::index;
  index.position = -1;
  i64 stride = 1;
  for (int axis = first_axis; axis < problem.rank; ++axis) {
    index.strides[axis] = stride;
    stride *= problem.extents[axis];
  }
}

void find_ranges(Problem& problem) {
  i64 reach = 0;
  for (ProblemOperand& operand : problem.operands) {
    operand.range = {0, 0};
    for (int axis = 0; axis < problem.rank && problem.count != 0; ++axis) {
      const i64 along = operand.strides[axis] * (problem.extents[axis] - 1);
      (along < 0 ? operand.range.lowest : operand.range.highest) += along;
    }
    reach = std::max({reach, -operand.range.lowest, operand.range.highest});
    if (const ProblemOperand* mover =
            problem.selectors == 0 || problem.count == 0 ? nullptr : mover_of(problem, operand)) {
      const auto along = static_cast<i64>(operand.payload[1] * (mover->payload[1] - 1));
      (along < 0 ? operand.range.lowest : operand.range.highest) += along;
    }
  }
  problem.fits_narrow_offsets = reach <= std::numeric_limits<i32>::max();
}

std::string operand_label(Use use, int position, int set) {
  if (use == Use::selector) {
    return "a tensor of indices, flags, counts or offsets";
  }
  if (position < 0) {
    return "the index";
  }
  return text_of("{} {}{}", use == Use::output ? "output" : "input", position,
                 set < 0 ? "" : text_of(" of set {}", set));
}

std::string ProblemOperand::label() const {
  return operand_label(use, position, set);
}

Problem make_problem(const Call& call) {
  check_operand_count(call);
  Problem problem;
  problem.shape = call.outputs[0].view().shape();
  problem.count = call.outputs[0].view().size();
  problem.outputs = call.outputs.size();
  problem.rank = problem.shape.size();
  std::reverse_copy(problem.shape.begin(), problem.shape.end(), problem.extents.begin());
  for (int i = 0; i < call.outputs.size(); ++i) {
    add_operand(call, problem, true, i);
  }
  if (call.takes_position) {
    add_index(problem, 0);
  }
  for (int i = 0; i < call.inputs.size(); ++i) {
    add_operand(call, problem, false, i);
  }
  // An indexed operand lies along axes of its own, and a packed one does not count in bytes.
  const bool is_selected = any_has_selectors(call);
  const bool is_checked_as_given = is_selected || problem.has_packed_operand();
  if (problem.count != 0 && is_checked_as_given) {
    Footprints(call).check_overlap();
  }
  if (is_selected) {
    add_call_selectors(call, problem);
  }

  if (problem.count <= 1) {
    make_trivial_row(problem);
  } else {
    drop_unit_axes(problem);
    turn_forwards(problem, 0, problem.rank, 0);
    sort_for_output(problem);
    merge_axes(problem, 0, problem.rank);
  }
  find_ranges(problem);
  if (problem.count != 0 && !is_checked_as_given) {
    check_overlap(call.name, problem, problem.rank);
  }
  return problem;
}

i64 distinct_bytes(const Problem& problem, const ProblemOperand& operand) {
  // Overlapping windows can have more elements than any memory has bytes.
  constexpr i64 most_elements = i64{1} << 53;
  i64 elements = 1;
  for (int axis = 0; axis < problem.rank; ++axis) {
    elements *= varies_along(problem, operand, axis) ? problem.extents[axis] : 1;
  }
  const bool is_memory =
      operand.is_tensor() || (operand.use == Use::selector && operand.selection != 0);
  return is_memory ? std::min(elements, most_elements) * size_of(operand.dtype) : 0;
}

}  // namespace weft::detail
