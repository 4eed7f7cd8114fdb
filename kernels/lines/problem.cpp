#include "kernels/lines/problem.hpp"

#include <bit>

#include "core/axis_order.hpp"
#include "core/broadcast.hpp"
#include "core/layout.hpp"
#include "core/lists/operand_sets.hpp"
#include "core/operand_checks.hpp"
#include "core/overlap/footprints.hpp"
#include "core/selectors.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

/// Sets the extents, and returns the axis of the shape that each came from, or -1.
AxisList add_line_axes(const Call& call, const Lines& lines, LineProblem& problem) {
  AxisList given;
  problem.rank = 0;
  for (const bool is_line : {true, false}) {
    const int first = problem.rank;
    for (int axis = lines.shape.size() - 1; axis >= 0; --axis) {
      // The results may be many along a line of one element.
      const bool is_needed = lines.shape[axis] != 1 || lines.axes == 1U << axis;
      if (((lines.axes >> axis & 1) != 0) == is_line && is_needed) {
        given.push_back(axis);
        problem.extents[problem.rank++] = lines.shape[axis];
      }
    }
    if (problem.rank == first && first == max_rank) {
      refuse(call.name, "it has {} axes of indices, which leaves no room for the rest", max_rank);
    }
    if (problem.rank == first) {
      given.push_back(-1);
      problem.extents[problem.rank++] = 1;
    }
    problem.line_rank = is_line ? problem.rank : problem.line_rank;
  }
  return given;
}

void add_line_operand(const Call& call, bool is_output, int position, const AxisList& given,
                      LineProblem& problem) {
  ProblemOperand& operand = describe_operand(call, is_output, position, problem);
  const View& view = call.given(operand).view();
  operand.has_memory = operand.has_memory && view.size() != 0;
  for (int axis = 0; axis < problem.rank && view.size() != 0; ++axis) {
    if (given[axis] >= 0) {
      operand.strides[axis] =
          broadcast_stride(view, problem.shape.size(), given[axis]) * operand.stride_unit();
    }
  }
}

/// Stores that do not fill their sectors cost most, so an output leads where it is as large.
int leader_of(const LineProblem& problem) {
  if (problem.kernel == LineKernel::scan) {
    return 0;
  }
  int leader = 0;
  i64 most = 0;
  for (int i = problem.outputs; i < problem.values(); ++i) {
    if (const i64 bytes = distinct_bytes(problem, problem.operands[i]); bytes > most) {
      most = bytes;
      leader = i;
    }
  }
  return leader;
}

/// Each operand's range is that of its own view, since they differ in their extents along a line.
void find_own_ranges(const Call& call, LineProblem& problem) {
  find_ranges(problem);
  for (ProblemOperand& operand : problem.operands) {
    if (operand.is_tensor() && operand.has_memory && mover_of(problem, operand) == nullptr) {
      const View& view = call.given(operand).view();
      operand.range = {0, 0};
      for (int axis = 0; axis < view.rank(); ++axis) {
        const i64 reach = view.strides()[axis] * (view.shape()[axis] - 1) * size_of(view.dtype());
        (reach < 0 ? operand.range.lowest : operand.range.highest) += reach;
      }
    }
  }
}

void check_line_call(const Call& call, const Lines& lines, const Axes& axes) {
  const bool is_scan = lines.kernel == LineKernel::scan;
  Dims shape = lines.shape;
  shape[std::countr_zero(lines.axes)] = lines.results;
  for (int i = 0; i < call.outputs.size(); ++i) {
    if (const Dims& own = call.outputs[i].view().shape(); own != shape) {
      refuse(call.name, "output {} has shape {}, but this {} of {} gives {}", i, to_text(own),
             is_scan ? "scan" : "reduction", to_text(lines.shape), to_text(shape));
    }
  }
  if (any_has_selectors({call.name, call.outputs, is_scan ? call.inputs : in(), false, nullptr})) {
    refuse(call.name, "{}",
           is_scan ? "an operand is indexed or masked, which a scan does not take"
                   : "an output is indexed or masked, which only a map or a Fusion takes");
  }
  const Overwrites overwrites = Footprints(call).check_overlap();
  if (is_scan) {
    return;
  }
  const ViewFootprint offsets(call, *axes.offsets, {Use::selector, -1});
  for (int i = 0; i < call.outputs.size(); ++i) {
    const ViewFootprint output(call, call.outputs[i].view(), {Use::output, i});
    if (const auto* input = std::ranges::find(overwrites, i); input != overwrites.end()) {
      refuse(call.name, "output {} overlaps input {}, and segments cannot be reduced in place", i,
             input - overwrites.begin());
    }
    if (output.operand().has_memory && offsets.operand().has_memory) {
      OverlapTest(call.name).check_apart(output.footprint(), offsets.footprint());
    }
  }
}

}  // namespace

LineProblem make_line_problem(const Call& call, const Lines& lines) {
  LineProblem problem;
  problem.kernel = lines.kernel;
  problem.shape = lines.shape;
  problem.outputs = call.outputs.size();
  problem.results = lines.results;
  problem.length = element_count(call.name, with_ones(lines.shape, ~i64{lines.axes}));
  problem.kept_count = element_count(call.name, with_ones(lines.shape, lines.axes));
  problem.count = checked_product(call.name, problem.kept_count, lines.results);
  const AxisList given = add_line_axes(call, lines, problem);
  for (int i = 0; i < call.outputs.size(); ++i) {
    add_line_operand(call, true, i, given, problem);
  }
  for (int i = 0; i < call.inputs.size(); ++i) {
    add_line_operand(call, false, i, given, problem);
  }
  if (call.takes_position) {
    add_index(problem, problem.rank);
    problem.operands[problem.operands.size() - 1].strides[0] = 1;
  }
  if (any_has_selectors(call)) {
    add_selectors(call, {given.begin(), given.end()}, problem);
  }
  problem.leader = leader_of(problem);
  sort_axes(problem, problem.line_rank, problem.rank, problem.leader);
  problem.line_rank = merge_axes(problem, 0, problem.line_rank);
  merge_axes(problem, problem.line_rank, problem.rank);
  if (problem.line_rank > 1 && problem.length > i64{1} << 31) {
    refuse(call.name, "past 2^31 indices, each operand's axes along them must merge into one");
  }
  find_own_ranges(call, problem);
  if (lines.table_stride) {
    for (ProblemOperand* table :
         {problem.operands.begin(), &problem.operands[problem.values() - 1]}) {
      table->strides[0] = *lines.table_stride * size_of(table->dtype);
      (table->strides[0] < 0 ? table->range.lowest : table->range.highest) +=
          table->strides[0] * (lines.results - 1);
    }
  }
  return problem;
}

Lines lines_along(LineKernel kernel, const Call& call, const Axes& axes, bool is_stage,
                  std::optional<i64> results) {
  check_operand_count(call);
  refuse_wholes(call);
  if (any_is_list(call.outputs, call.inputs)) {
    refuse(call.name, "an operand is a list, which no scan, segment or selection takes");
  }
  const Dims shape =
      is_stage ? call.inputs[call.inputs.size() - 1].view().shape() : broadcast_inputs(call);
  const u32 mask = reduced_mask(call.name, axes, shape);
  const Lines lines{kernel, shape, mask, results.value_or(shape[std::countr_zero(mask)])};
  if (!is_stage) {
    check_line_call(call, lines, axes);
  }
  return lines;
}

}  // namespace weft::detail
