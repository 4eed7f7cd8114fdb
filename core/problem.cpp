#include "core/problem.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "core/broadcast.hpp"
#include "core/errors.hpp"
#include "core/overlap.hpp"

namespace weft::detail {
namespace {

/// Far past any memory, and low enough that sums over axes and pairs of operands cannot overflow.
constexpr i64 max_span_bytes = i64{1} << 60;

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

bool span_overflows(const MapOperand& operand, const View& view) {
  i64 span = 0;
  u64 lowest = operand.address();
  u64 highest = operand.address();
  bool wraps = false;
  for (int axis = 0; axis < view.rank(); ++axis) {
    i64 reach = 0;
    if (__builtin_mul_overflow(view.strides()[axis], view.shape()[axis] - 1, &reach) ||
        __builtin_mul_overflow(reach, size_of(view.dtype()), &reach) || reach < -max_span_bytes ||
        reach > max_span_bytes) {
      return true;
    }
    span += std::abs(reach);
    if (span > max_span_bytes) {
      return true;
    }
    u64& bound = reach < 0 ? lowest : highest;
    wraps = wraps || __builtin_add_overflow(bound, reach, &bound);
  }
  return wraps && operand.has_memory;
}

void check_memory(const MapCall& call, const MapOperand& operand, const View& view) {
  if (call.device != nullptr && !operand.has_memory) {
    refuse(call.name, "{} has a null pointer", operand.label());
  }
  if (operand.address() % alignment_of(view.dtype()) != 0) {
    refuse(call.name,
           "{} is misaligned: its address {:#x} is no multiple of the {} bytes that {} needs",
           operand.label(), operand.address(), alignment_of(view.dtype()), view.dtype());
  }
  if (span_overflows(operand, view)) {
    refuse(call.name, "{} has shape {} and strides {}, which overflow the address space",
           operand.label(), to_text(view.shape()), to_text(view.strides()));
  }
}

void check_tensor(const MapCall& call, const MapOperand& operand, const View& view) {
  check_shape(call, operand, view);
  if (operand.use == Use::output && view.is_read_only()) {
    refuse(call.name, "{} is read-only", operand.label());
  }
  const std::optional<Device>& device = view.device();
  if (call.device != nullptr && device && *device != *call.device) {
    refuse(call.name, "{} is on {}, but the stream is on {}", operand.label(), device->name(),
           call.device->name());
  }
  if (call.outputs[0].view().size() != 0) {
    check_memory(call, operand, view);
  }
}

void add_operand(const MapCall& call, MapProblem& problem, const Operand& given, Use use,
                 int position) {
  const View& view = given.view();
  MapOperand& operand = problem.operands.push_back();
  operand.payload = given.payload();
  operand.dtype = view.dtype();
  operand.use = use;
  operand.position = position;
  operand.has_memory = view.data() != nullptr;
  if (!operand.is_tensor()) {
    return;
  }
  check_tensor(call, operand, view);
  const int rank = problem.shape.size();
  for (int axis = 0; axis < rank && problem.count != 0; ++axis) {
    operand.strides[rank - 1 - axis] = broadcast_stride(view, rank, axis) * size_of(view.dtype());
  }
}

void add_index(MapProblem& problem) {
  MapOperand& index = problem.operands.push_back();
  index.dtype = DType::i64;
  index.use = Use::index;
  i64 stride = 1;
  for (int axis = 0; axis < problem.rank; ++axis) {
    index.strides[axis] = stride;
    stride *= problem.extents[axis];
  }
}

Use use_of(Operand::Role role) {
  switch (role) {
    case Operand::Role::scalar:
      return Use::scalar;
    case Operand::Role::argument:
      return Use::argument;
    default:
      return Use::input;
  }
}

void reverse_axis(MapProblem& problem, int axis) {
  for (MapOperand& operand : problem.operands) {
    operand.payload[0] += operand.strides[axis] * (problem.extents[axis] - 1);
    operand.strides[axis] = -operand.strides[axis];
  }
}

/// Drops the axes of extent 1, and sorts the rest by the strides of output 0.
void order_axes(MapProblem& problem) {
  const Strides& leading = problem.operands[0].strides;
  int kept = 0;
  for (int axis = 0; axis < problem.rank; ++axis) {
    if (problem.extents[axis] == 1) {
      continue;
    }
    if (leading[axis] < 0) {
      reverse_axis(problem, axis);
    }
    swap_axes(problem, kept, axis);
    for (int place = kept++; place > 0 && leading[place] < leading[place - 1]; --place) {
      swap_axes(problem, place, place - 1);
    }
  }
  problem.rank = kept;
}

void merge_axes(MapProblem& problem) {
  int last = 0;
  for (int axis = 1; axis < problem.rank; ++axis) {
    const auto continues = [&](const MapOperand& operand) {
      return operand.strides[axis] == operand.strides[last] * problem.extents[last];
    };
    if (std::all_of(problem.operands.begin(), problem.operands.end(), continues)) {
      problem.extents[last] *= problem.extents[axis];
    } else {
      swap_axes(problem, ++last, axis);
    }
  }
  problem.rank = last + 1;
}

/// No element or one is planned as a contiguous row, so that it needs no kernel of its own.
void make_trivial_row(MapProblem& problem) {
  problem.rank = 1;
  problem.extents[0] = problem.count;
  for (MapOperand& operand : problem.operands) {
    operand.strides[0] = operand.is_tensor() ? size_of(operand.dtype) : 0;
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

}  // namespace

std::string MapOperand::label() const {
  if (use == Use::index) {
    return "the index";
  }
  return text_of("{} {}", use == Use::output ? "output" : "input", position);
}

MapProblem make_problem(const MapCall& call) {
  if (call.outputs.empty()) {
    refuse(call.name, "there is no output");
  }
  if (call.outputs.size() + call.inputs.size() > max_operands) {
    refuse(call.name, "{} operands are past the limit of {}",
           call.outputs.size() + call.inputs.size(), max_operands);
  }

  MapProblem problem;
  problem.shape = call.outputs[0].view().shape();
  problem.count = call.outputs[0].view().size();
  problem.outputs = call.outputs.size();
  problem.rank = problem.shape.size();
  std::reverse_copy(problem.shape.begin(), problem.shape.end(), problem.extents.begin());
  for (int i = 0; i < call.outputs.size(); ++i) {
    add_operand(call, problem, call.outputs[i], Use::output, i);
  }
  if (call.indexed) {
    add_index(problem);
  }
  for (int i = 0; i < call.inputs.size(); ++i) {
    add_operand(call, problem, call.inputs[i], use_of(call.inputs[i].role()), i);
  }

  if (problem.count <= 1) {
    make_trivial_row(problem);
  } else {
    order_axes(problem);
    merge_axes(problem);
  }
  find_ranges(problem);
  if (problem.count != 0) {
    check_overlap(call.name, problem);
  }
  return problem;
}

void swap_axes(MapProblem& problem, int a, int b) {
  std::swap(problem.extents[a], problem.extents[b]);
  for (MapOperand& operand : problem.operands) {
    std::swap(operand.strides[a], operand.strides[b]);
  }
}

i64 bytes_moved(const MapProblem& problem) {
  i64 total = 0;
  for (const MapOperand& operand : problem.operands) {
    i64 bytes = operand.is_tensor() ? size_of(operand.dtype) : 0;
    for (int axis = 0; axis < problem.rank; ++axis) {
      bytes *= operand.strides[axis] == 0 ? 1 : problem.extents[axis];
    }
    total += bytes;
  }
  return total;
}

}  // namespace weft::detail
