#include "fusion/call_checks.hpp"

#include <bit>

#include "core/internal.hpp"
#include "core/operand_checks.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {
namespace {

/// Gives an output the shape of its value, from which it differs only in axes of extent 1.
Operand reshaped_output(const Operand& output, const Dims& shape) {
  const View& view = output.view();
  std::vector<Selector> selectors;
  for (Selector selector : Internal::selectors(output)) {
    selector.view = selector.view.broadcast_to(view.shape()).reshape(shape);
    selectors.push_back(selector);
  }
  return Internal::accumulated(Internal::with_selectors(view.reshape(shape), std::move(selectors)),
                               Internal::is_accumulated(output));
}

}  // namespace

u32 outputs_added_in_graph(const Outputs& outputs) {
  u32 added = 0;
  for (int i = 0; i < outputs.size(); ++i) {
    added |= Internal::is_accumulated(outputs[i]) && index_of(outputs[i]) == nullptr ? 1U << i : 0;
  }
  return added;
}

CheckedCall::CheckedCall(const Outputs& given_outputs, const Inputs& given_inputs,
                         const Device* device, bool gathers)
    : given_{fusion_name, given_outputs, given_inputs, false, device} {
  refuse_wholes(given_);
  if (any_is_list(given_outputs, given_inputs)) {
    if (any_is_accumulated(given_outputs)) {
      refuse(fusion_name, "an output is accumulated, which a call with lists does not allow");
    }
    sets_ = std::make_unique<const OperandSets>(given_);
    overwrites_ = sets_->spans().overwrites();
  } else {
    overwrites_ = Footprints(given_).check_overlap();
  }
  for (int i = 0; gathers && !sets_ && i < given_inputs.size(); ++i) {
    if (index_of(given_inputs[i]) != nullptr) {
      take_apart(i);
    }
  }
  for (u32 rest = outputs_added_in_graph(given_outputs); rest != 0; rest &= rest - 1) {
    add_input(given_outputs[std::countr_zero(rest)].view(), std::countr_zero(rest));
  }
  const auto is_packed = [](const Operand& operand) { return operand.view().is_packed(); };
  if (std::ranges::any_of(given_outputs, is_packed) ||
      std::ranges::any_of(given_inputs, is_packed)) {
    if (sets_) {
      refuse(fusion_name, "an operand is packed, which a call with lists does not allow");
    }
    bytes_ = std::make_unique<const Bytes>(Bytes{as_bytes(outputs()), as_bytes(inputs())});
  }
  for (int i = 0; i < given_inputs.size() && device != nullptr; ++i) {
    const u64 state = payload_of(given_inputs[i])[0];
    if (role_of(given_inputs[i]) == Role::generator_in_memory &&
        (state == 0 || state % sizeof(u64) != 0)) {
      refuse(fusion_name, "input {} is a generator whose state is null or misaligned", i);
    }
  }
}

void CheckedCall::add_input(const Operand& input, int overwritten_by) {
  extended_ = extended_ ? std::move(extended_) : std::make_unique<Inputs>(given_.inputs);
  extended_->push_back(input);
  overwrites_.push_back(overwritten_by);
}

void CheckedCall::take_apart(int indexed_input) {
  const View& picked = given_.inputs[indexed_input].view();
  const Selector& index = *index_of(given_.inputs[indexed_input]);
  const auto with_first_axis = [&](const View& view, i64 ones, i64 extent, i64 stride) {
    Dims shape{extent};
    Dims strides{stride};
    for (int axis = 0; axis < picked.rank(); ++axis) {
      shape.push_back((ones >> axis & 1) != 0 ? 1 : picked.shape()[axis]);
      strides.push_back(view.strides()[axis]);
    }
    return Internal::with_layout(view, shape, strides, 0);
  };
  add_input(with_first_axis(index.view, ~i64{index.axes}, 1, 0), -1);
  (*extended_)[indexed_input] = with_first_axis(picked, index.axes, index.extent, index.stride);
  gathered_inputs_ |= 1U << indexed_input;
}

void CheckedCall::check_types(const Graph& graph, const Options& options) const {
  if (outputs().size() != std::ssize(graph.outputs)) {
    refuse(fusion_name, "the function gives {}, but the call has {}",
           counted(std::ssize(graph.outputs), "output"), outputs().size());
  }
  if (options.compute_type) {
    refuse(fusion_name, "compute_type is for source text; cast a Value instead");
  }
  for (int i = 0; i < outputs().size(); ++i) {
    const DType dtype = outputs()[i].view().dtype();
    if (role_of(outputs()[i]) != Role::absent &&
        !can_convert(graph.nodes[graph.outputs[i]].dtype, dtype)) {
      refuse(fusion_name, "output {} is {}, but its value is complex; take real() or abs()", i,
             dtype);
    }
  }
}

Outputs CheckedCall::shaped_outputs(const Graph& graph, const std::vector<Dims>& shapes) const {
  Outputs shaped = out();
  for (int i = 0; i < outputs().size(); ++i) {
    const Operand& output = outputs()[i];
    const View& view = output.view();
    const Node& node = graph.nodes[graph.outputs[i]];
    const Dims& shape = shapes[graph.outputs[i]];
    if (role_of(output) == Role::absent || view.shape() == shape) {
      shaped.push_back(output);
      continue;
    }
    // Beside lists, a tensor of one element may have any rank.
    const bool differs_in_unit_axes =
        (sets_ && view.size() == 1 && BufferLayout(shape).size() == 1) ||
        (node.op.is<Squeeze>() && view.shape() == shapes[node.operands[0]]) ||
        (node.op.is<Reduce>() && view.shape() == without_axes(shape, node.op.as<Reduce>().axes));
    if (!differs_in_unit_axes || role_of(output) == Role::list) {
      refuse(fusion_name, "output {} has shape {}, but its value, from {}, has shape {}", i,
             to_text(view.shape()), node.name(), to_text(shape));
    }
    shaped.push_back(reshaped_output(output, shape));
  }
  return shaped;
}

}  // namespace weft::detail::fusion
