#include "core/problem.hpp"

#include <algorithm>
#include <limits>

#include "core/axis_order.hpp"
#include "core/broadcast.hpp"
#include "core/errors.hpp"
#include "core/operand_checks.hpp"
#include "core/overlap.hpp"

namespace weft::detail {
namespace {

void check_shape(const MapCall& call, const MapOperand& operand, const View& view) {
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

void add_operand(const MapCall& call, MapProblem& problem, bool is_output, int position) {
  MapOperand& operand = describe_operand(call, is_output, position, problem);
  if (!operand.is_tensor() && operand.use != Use::index) {
    return;
  }
  const View& view = (is_output ? call.outputs[position] : call.inputs[position]).view();
  check_shape(call, operand, view);
  check_tensor(call, operand, view, problem.count != 0 && operand.is_tensor());
  const int rank = problem.shape.size();
  for (int axis = 0; axis < rank && problem.count != 0; ++axis) {
    operand.strides[rank - 1 - axis] = broadcast_stride(view, rank, axis) * operand.stride_unit();
  }
}

/// No element or one is planned as a contiguous row, so that it needs no kernel of its own.
void make_trivial_row(MapProblem& problem) {
  problem.rank = 1;
  problem.extents[0] = problem.count;
  for (MapOperand& operand : problem.operands) {
    operand.strides[0] = operand.is_tensor() ? size_of(operand.dtype) : 0;
  }
}

}  // namespace

void add_index(MapProblem& problem, int first_axis) {
  MapOperand& index = problem.operands.push_back();
  index.dtype = DType::i64;
  index.use = Use::index;
  index.position = -1;
  i64 stride = 1;
  for (int axis = first_axis; axis < problem.rank; ++axis) {
    index.strides[axis] = stride;
    stride *= problem.extents[axis];
  }
}

void find_ranges(MapProblem& problem) {
  i64 reach = 0;
  for (MapOperand& operand : problem.operands) {
    operand.range = {0, 0};
    for (int axis = 0; axis < problem.rank && problem.count != 0; ++axis) {
      const i64 along = operand.strides[axis] * (problem.extents[axis] - 1);
      (along < 0 ? operand.range.lowest : operand.range.highest) += along;
    }
    reach = std::max({reach, -operand.range.lowest, operand.range.highest});
  }
  problem.fits_narrow_offsets = reach <= std::numeric_limits<i32>::max();
}

std::string MapOperand::label() const {
  if (position < 0) {
    return "the index";
  }
  return text_of("{} {}", use == Use::output ? "output" : "input", position);
}

MapProblem make_problem(const MapCall& call) {
  check_operand_count(call);
  MapProblem problem;
  problem.shape = call.outputs[0].view().shape();
  problem.count = call.outputs[0].view().size();
  problem.outputs = call.outputs.size();
  problem.rank = problem.shape.size();
  std::reverse_copy(problem.shape.begin(), problem.shape.end(), problem.extents.begin());
  for (int i = 0; i < call.outputs.size(); ++i) {
    add_operand(call, problem, true, i);
  }
  if (call.indexed) {
    add_index(problem, 0);
  }
  for (int i = 0; i < call.inputs.size(); ++i) {
    add_operand(call, problem, false, i);
  }

  if (problem.count <= 1) {
    make_trivial_row(problem);
  } else {
    drop_unit_axes(problem);
    turn_forwards(problem, 0, problem.rank, 0);
    sort_axes(problem, 0, problem.rank, 0);
    merge_axes(problem, 0, problem.rank);
  }
  find_ranges(problem);
  if (problem.count != 0) {
    check_overlap(call.name, problem, problem.rank);
  }
  return problem;
}

i64 distinct_bytes(const MapProblem& problem, const MapOperand& operand) {
  // Overlapping windows can have more elements than any memory has bytes.
  constexpr i64 most_elements = i64{1} << 53;
  i64 elements = 1;
  for (int axis = 0; axis < problem.rank; ++axis) {
    elements *= operand.strides[axis] == 0 ? 1 : problem.extents[axis];
  }
  return operand.is_tensor() ? std::min(elements, most_elements) * size_of(operand.dtype) : 0;
}

i64 bytes_moved(const MapProblem& problem) {
  i64 total = 0;
  for (const MapOperand& operand : problem.operands) {
    total += distinct_bytes(problem, operand);
  }
  return total;
}

}  // namespace weft::detail
