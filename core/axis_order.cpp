#include "core/axis_order.hpp"

#include <algorithm>
#include <cstdlib>

namespace weft::detail {

void swap_axes(Problem& problem, int a, int b) {
  std::swap(problem.extents[a], problem.extents[b]);
  for (ProblemOperand& operand : problem.operands) {
    std::swap(operand.strides[a], operand.strides[b]);
  }
}

void drop_unit_axes(Problem& problem) {
  int kept = 0;
  for (int axis = 0; axis < problem.rank; ++axis) {
    if (problem.extents[axis] != 1) {
      swap_axes(problem, kept++, axis);
    }
  }
  problem.rank = kept;
}

void turn_forwards(Problem& problem, int first, int end, int leader) {
  for (int axis = first; axis < end; ++axis) {
    if (problem.operands[leader].strides[axis] >= 0) {
      continue;
    }
    for (ProblemOperand& operand : problem.operands) {
      operand.payload[0] += operand.strides[axis] * (problem.extents[axis] - 1);
      operand.strides[axis] = -operand.strides[axis];
    }
  }
}

void sort_axes(Problem& problem, int first, int end, int leader) {
  const Strides& leading = problem.operands[leader].strides;
  for (int axis = first + 1; axis < end; ++axis) {
    for (int place = axis;
         place > first && distance_of(leading[place]) < distance_of(leading[place - 1]); --place) {
      swap_axes(problem, place, place - 1);
    }
  }
}

int merge_axes(Problem& problem, int first, int end) {
  if (first == end) {
    return end;
  }
  int last = first;
  int new_end = first + 1;
  for (int axis = first + 1; axis < problem.rank; ++axis) {
    const auto continues = [&](const ProblemOperand& operand) {
      return operand.strides[axis] == operand.strides[last] * problem.extents[last];
    };
    if (axis < end && std::all_of(problem.operands.begin(), problem.operands.end(), continues)) {
      problem.extents[last] *= problem.extents[axis];
    } else {
      swap_axes(problem, ++last, axis);
      new_end += axis < end ? 1 : 0;
    }
  }
  problem.rank = last + 1;
  return new_end;
}

}  // namespace weft::detail
