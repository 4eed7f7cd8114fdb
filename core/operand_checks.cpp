#include "core/operand_checks.hpp"

#include <bit>
#include <cstdlib>

#include "core/broadcast.hpp"
#include "core/internal.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

/// This is far past any memory, yet sums over axes and pairs of operands cannot overflow.
constexpr i64 max_span_bytes = i64{1} << 60;

bool span_overflows(const ProblemOperand& operand, const View& view) {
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

void check_memory(const Call& call, const ProblemOperand& operand, const View& view) {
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

Use use_of(Role role) {
  switch (role) {
    case Role::scalar:
      return Use::scalar;
    case Role::argument:
      return Use::argument;
    case Role::whole:
      return Use::whole;
    case Role::index:
      return Use::index;
    default:
      return Use::input;
  }
}

void check_other_role(const Call& call, const Operand& given, bool is_output, int position) {
  check_role(call.name, given, is_output, position);
  const auto label = [&] {
    return operand_label(is_output ? Use::output : Use::input, position, -1);
  };
  if (Internal::is_accumulated(given)) {
    refuse(call.name, "{} is accumulated, which only a map or a Fusion allows, with no lists",
           label());
  }
  if (is_generator(role_of(given))) {
    refuse(call.name, "{} is a generator, which only a Fusion takes", label());
  }
  if (role_of(given) == Role::absent) {
    refuse(call.name, "{} is absent, which only a Fusion allows", label());
  }
}

}  // namespace

void check_operand_limit(std::string_view call, std::size_t operands) {
  if (operands > max_operands) {
    refuse(call, "{} operands are past the limit of {}", operands, max_operands);
  }
}

void check_operand_count(const Call& call) {
  if (call.outputs.empty()) {
    refuse(call.name, "there is no output");
  }
  check_operand_limit(call.name, call.outputs.size() + call.inputs.size());
}

void refuse_wholes(const Call& call) {
  for (int i = 0; i < call.inputs.size(); ++i) {
    if (role_of(call.inputs[i]) == Role::whole) {
      refuse(call.name, "input {} is whole, which only a map takes; a Fusion has gather()", i);
    }
  }
}

Dims broadcast_inputs(const Call& call) {
  Dims shape;
  for (int i = 0; i < call.inputs.size(); ++i) {
    const Dims& own = call.inputs[i].view().shape();
    const std::optional<Dims> both = broadcast_shapes(shape, own);
    if (!both) {
      refuse(call.name, "input {} has shape {}, which does not broadcast with the {} before it", i,
             to_text(own), to_text(shape));
    }
    shape = *both;
  }
  return shape;
}

u32 reduced_mask(std::string_view call, const Axes& axes, const Dims& shape) {
  u32 mask = axes.is_all ? (1U << shape.size()) - 1 : 0;
  for (const i64 named : axes.named) {
    if (named < -shape.size() || named >= shape.size()) {
      refuse(call, "axis {} is out of range for the inputs' shape {}", named, to_text(shape));
    }
    const i64 axis = named < 0 ? named + shape.size() : named;
    if ((mask >> axis & 1) != 0) {
      refuse(call, "axis {} is repeated in {}", axis, to_text(axes.named));
    }
    mask |= 1U << axis;
  }
  return mask;
}

Dims reduced_shape(const Call& call, const Axes& axes, KeepDims keep) {
  Dims whole = broadcast_inputs(call);
  const u32 mask = reduced_mask(call.name, axes, whole);
  if (axes.offsets) {
    whole[std::countr_zero(mask)] = axes.offsets->size() - 1;
    return whole;
  }
  return keep == keep_dims ? with_ones(whole, mask) : without_axes(whole, mask);
}

void check_role(std::string_view call, const Operand& given, bool is_output, int position) {
  const Role role = role_of(given);
  if (is_output && role != Role::tensor && role != Role::list && role != Role::absent) {
    refuse(call, "output {} is not a view", position);
  }
  if (!is_output && std::ssize(Internal::selectors(given)) > (index_of(given) == nullptr ? 0 : 1)) {
    refuse(call, "input {} is masked, but only an output can be", position);
  }
  if (!is_output && Internal::is_accumulated(given)) {
    refuse(call, "input {} is accumulated, but only an output can be", position);
  }
}

ProblemOperand& describe_operand(const Call& call, bool is_output, int position, Problem& problem) {
  const Operand& given = is_output ? call.outputs[position] : call.inputs[position];
  if (role_of(given) != Role::tensor || Internal::is_accumulated(given)) {
    check_other_role(call, given, is_output, position);
  }
  ProblemOperand& operand = problem.operands.push_back();
  operand.payload = payload_of(given);
  operand.dtype = role_of(given) == Role::whole ? dtype_of<WholeCarrier> : given.view().dtype();
  operand.use = is_output ? Use::output : use_of(role_of(given));
  operand.position = position;
  operand.has_memory = given.view().data() != nullptr;
  return operand;
}

void check_tensor(const Call& call, const ProblemOperand& operand, const View& view,
                  bool is_accessed) {
  if (operand.use == Use::output && view.is_read_only()) {
    refuse(call.name, "{} is read-only", operand.label());
  }
  const std::optional<Device>& device = view.device();
  if (call.device != nullptr && device && *device != *call.device) {
    refuse(call.name, "{} is on {}, but the stream is on {}", operand.label(), device->name(),
           call.device->name());
  }
  if (is_accessed) {
    check_memory(call, operand, view);
  }
}

Problem describe_inputs(std::string_view call, const Inputs& inputs) {
  Problem problem;
  for (int position = 0; position < inputs.size(); ++position) {
    describe_operand({call, out(), inputs, false, nullptr}, false, position, problem);
  }
  return problem;
}

}  // namespace weft::detail
