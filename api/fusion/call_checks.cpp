#include "api/fusion/call_checks.hpp"

#include "core/axis_order.hpp"
#include "core/errors.hpp"
#include "core/operand_checks.hpp"
#include "core/overlap.hpp"
#include "core/promotion.hpp"
#include "jit/fusion/shapes.hpp"

namespace weft::detail::fusion {
namespace {

/// The operands have shapes of their own, so each has its own extents.
struct Footprints {
  explicit Footprints(const MapCall& call) {
    for (int i = 0; i < call.outputs.size() + call.inputs.size(); ++i) {
      const bool is_output = i < call.outputs.size();
      const int position = is_output ? i : i - call.outputs.size();
      const Operand& given = is_output ? call.outputs[position] : call.inputs[position];
      if (given.role() != Operand::Role::tensor) {
        continue;
      }
      MapOperand& operand = describe_operand(call, is_output, position, problem);
      check_tensor(call, operand, given.view(), given.view().size() != 0);
      if (given.view().size() == 0) {
        problem.operands.erase(problem.operands.size() - 1);
      } else {
        all.push_back(footprint_of(operand, given.view(), extents.push_back()));
      }
    }
  }

  /// From the innermost axis out, which is the order that the overlap test is quickest in.
  static Footprint footprint_of(MapOperand& operand, const View& view, Strides& own) {
    int rank = 0;
    for (int axis = view.rank() - 1; axis >= 0; --axis) {
      if (view.shape()[axis] == 1) {
        continue;
      }
      const i64 stride = view.strides()[axis] * size_of(view.dtype());
      int place = rank++;
      for (; place > 0 && std::abs(stride) < std::abs(operand.strides[place - 1]); --place) {
        operand.strides[place] = operand.strides[place - 1];
        own[place] = own[place - 1];
      }
      operand.strides[place] = stride;
      own[place] = view.shape()[axis];
      (stride < 0 ? operand.range.lowest : operand.range.highest) += stride * (own[place] - 1);
    }
    return {operand, {own.data(), static_cast<std::size_t>(rank)}};
  }

  MapProblem problem;
  InlineVector<Strides, max_operands> extents;
  InlineVector<Footprint, max_operands> all;
};

bool has_same_elements(const Operand& output, const Operand& input) {
  const View& a = output.view();
  const View& b = input.view();
  return output.payload()[0] == input.payload()[0] && size_of(a.dtype()) == size_of(b.dtype()) &&
         is_same_layout(layout_of(a.shape(), a.strides()), layout_of(b.shape(), b.strides()));
}

void check_types(const Graph& graph, const MapCall& call, const Options& options) {
  if (call.outputs.size() != std::ssize(graph.outputs)) {
    refuse(call.name, "the function gives {}, but the call has {}",
           counted(std::ssize(graph.outputs), "output"), call.outputs.size());
  }
  if (options.compute_type) {
    refuse(call.name, "compute_type is for source text; cast a Value instead");
  }
  for (int i = 0; i < call.outputs.size(); ++i) {
    const DType dtype = call.outputs[i].view().dtype();
    if (!can_convert(graph.nodes[graph.outputs[i]].dtype, dtype)) {
      refuse(call.name, "output {} is {}, but its value is complex; take real() or abs()", i,
             dtype);
    }
  }
  for (const auto [position, type] : graph.scalar_fits) {
    const Operand& scalar = call.inputs[position];
    if (const auto misfit = misfit_integer(scalar.view().dtype(), scalar.payload()[0], type)) {
      refuse(call.name, "input {} is the scalar {}, which does not fit the compute type {}",
             position, *misfit, type);
    }
  }
}

}  // namespace

Overwrites check_call(const Graph& graph, const MapCall& call, const Options& options) {
  check_operand_count(call);
  check_types(graph, call, options);
  Overwrites overwrites;
  for (int i = 0; i < call.inputs.size(); ++i) {
    overwrites.push_back(-1);
    if (call.inputs[i].role() == Operand::Role::generator_in_memory && call.device != nullptr &&
        (call.inputs[i].payload()[0] == 0 || call.inputs[i].payload()[0] % sizeof(u64) != 0)) {
      refuse(call.name, "input {} is a generator whose state is null or misaligned", i);
    }
  }
  const Footprints footprints(call);
  OverlapTest test(call.name);
  for (const Footprint* output = footprints.all.begin();
       output != footprints.all.end() && output->operand.use == Use::output; ++output) {
    test.check_itself(*output);
    for (const Footprint* other = output + 1; other != footprints.all.end(); ++other) {
      const int position = other->operand.position;
      if (!output->operand.has_memory || !other->operand.has_memory) {
        continue;
      }
      if (other->operand.use == Use::input &&
          has_same_elements(call.outputs[output->operand.position], call.inputs[position])) {
        overwrites[position] = output->operand.position;
      } else {
        test.check_apart(*output, *other);
      }
    }
  }
  return overwrites;
}

Outputs shaped_outputs(const Graph& graph, const std::vector<Dims>& shapes,
                       const Outputs& outputs) {
  Outputs shaped = out();
  for (int i = 0; i < outputs.size(); ++i) {
    const View& view = outputs[i].view();
    const Node& node = graph.nodes[graph.outputs[i]];
    const Dims& shape = shapes[graph.outputs[i]];
    const bool is_other_form =
        (node.op == Op::squeeze && view.shape() == shapes[node.operands[0]]) ||
        (node.op == Op::reduce && view.shape() == without_axes(shape, node.numbers[0]));
    if (view.shape() != shape && !is_other_form) {
      refuse(fusion_name, "output {} has shape {}, but its value, from {}, has shape {}", i,
             to_text(view.shape()), node.name, to_text(shape));
    }
    shaped.push_back(view.shape() == shape ? view : view.reshape(shape));
  }
  return shaped;
}

void check_temporaries(const MapCall& call, Workspace given, std::size_t needed) {
  check_workspace(call.name, Footprints(call).problem, given, needed);
}

}  // namespace weft::detail::fusion
