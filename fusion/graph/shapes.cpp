#include "fusion/graph/shapes.hpp"

#include "core/broadcast.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/trace.hpp"
#include "weft/device/lines/arguments.hpp"

namespace weft::detail::fusion {
namespace {

/// Their offsets would be past any memory.
constexpr i64 most_groups = i64{1} << 44;

/// A Slice or a Split as Python would write it, with its extents worked out.
struct SliceBounds {
  int axis;
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  i64 step;
};

SliceBounds bounds_of(const Graph& graph, const std::vector<Dims>& shapes, const Node& node) {
  if (node.op.is<Split>()) {
    const auto [axis, piece, pieces] = node.op.as<Split>();
    const i64 length = shapes[node.operands[0]][axis] / pieces;
    return {axis, piece * length, (piece + 1) * length, 1};
  }
  const auto [axis, has_start, has_stop] = node.op.as<Slice>();
  const auto value = [&](int id) { return extent_value(graph, shapes, id, node.name()); };
  return {axis, has_start ? std::optional(value(node.operands[2])) : std::nullopt,
          has_stop ? std::optional(value(node.operands.back())) : std::nullopt,
          value(node.operands[1])};
}

class ShapeRule {
 public:
  ShapeRule(const Graph& graph, const Node& node, const std::vector<Dims>& shapes)
      : graph_(graph), node_(node), shapes_(shapes) {}

  Dims result() const {
    const Op& op = node_.op;
    if (op.is_elementwise()) {
      return broadcast_operands();
    }
    if (op.is<Split>() && operand(0)[op.as<Split>().axis] % op.as<Split>().pieces != 0) {
      refuse_shapes(text_of("axis {} does not divide into {} parts", op.as<Split>().axis,
                            op.as<Split>().pieces));
    }
    if (op.is<Split, Slice>()) {
      const auto [axis, start, stop, step] = bounds_of(graph_, shapes_, node_);
      if (step == 0) {
        refuse_shapes("the step is 0");
      }
      return BufferLayout(operand(0)).slice(axis, start, stop, step).shape();
    }
    return std::visit([&](const auto& own) { return shape_of(own); },
                      static_cast<const Op::variant&>(op));
  }

 private:
  const Dims& operand(int position) const { return shapes_[node_.operands[position]]; }

  /// Any other operation has the shape of its model.
  Dims shape_of(const auto& /*op*/) const { return operand(0); }
  static Dims shape_of(const Extent& /*op*/) { return {}; }
  Dims shape_of(const Permute& op) const {
    return BufferLayout(operand(0)).permute(op.axes).shape();
  }
  Dims shape_of(const SumBack& /*op*/) const { return operand(1); }
  Dims shape_of(const AddBack& /*op*/) const { return operand(2); }
  Dims shape_of(const Squeeze& op) const { return without_axes(operand(0), op.axes); }
  Dims shape_of(const Gather& op) const {
    return broadcast_with(with_ones(operand(0), 1 << op.axis), operand(1));
  }

  [[noreturn]] void refuse_shapes(std::string_view reason) const {
    std::vector<std::string> shapes(node_.values_read());
    for (int i = 0; i < node_.values_read(); ++i) {
      shapes[i] = to_text(operand(i));
    }
    refuse(fusion_name, "{} of {}: {}", node_.name(), joined(shapes, " and "), reason);
  }

  Dims broadcast_with(const Dims& a, const Dims& b) const {
    const std::optional<Dims> shape = broadcast_shapes(a, b);
    if (!shape) {
      refuse_shapes("the shapes do not broadcast");
    }
    return *shape;
  }

  Dims broadcast_operands() const {
    Dims shape;
    for (const int id : node_.operands) {
      shape = broadcast_with(shape, shapes_[id]);
    }
    return shape;
  }

  /// Returns the values of the operands after the first.
  Dims given_shape() const {
    Dims shape;
    for (std::size_t i = 1; i < node_.operands.size(); ++i) {
      shape.push_back(extent_value(graph_, shapes_, node_.operands[i], node_.name()));
    }
    return shape;
  }

  Dims shape_of(const Broadcast& /*op*/) const {
    const Dims wanted = given_shape();
    element_count(text_of("{}: {}", fusion_name, node_.name()), wanted);
    if (!broadcasts_to(operand(0), wanted)) {
      refuse_shapes(text_of("it does not broadcast to {}", to_text(wanted)));
    }
    return wanted;
  }

  Dims shape_of(const Reshape& /*op*/) const {
    const Dims wanted = given_shape();
    try {
      return BufferLayout(operand(0)).reshape(wanted).shape();
    } catch (const ArgumentError&) {
      refuse_shapes(text_of("it cannot become {}", to_text(wanted)));
    }
  }

  Dims shape_of(const Concatenate& op) const {
    const int axis = op.axis;
    Dims shape = operand(0);
    shape[axis] = 0;
    for (const int id : node_.operands) {
      if (with_ones(shapes_[id], 1 << axis) != with_ones(shape, 1 << axis) ||
          __builtin_add_overflow(shape[axis], shapes_[id][axis], &shape[axis])) {
        refuse_shapes(text_of("they differ on another axis than {}, or are too long", axis));
      }
    }
    return shape;
  }

  Dims shape_of(const Reduce& op) const {
    const Dims shape = with_ones(operand(0), op.axes);
    if (op.needs_elements && BufferLayout(operand(0)).size() == 0 &&
        BufferLayout(shape).size() != 0) {
      refuse_shapes("the reduced axes are empty, and it has no result for no elements");
    }
    return shape;
  }

  Dims shape_of(const Along& op) const {
    if (op.kernel == LineKernel::scan) {
      return broadcast_operands();
    }
    Dims shape = operand(0);
    if (op.kernel == LineKernel::segments) {
      if (operand(1)[0] == 0) {
        refuse_shapes("there must be at least one offset");
      }
      shape[op.axis] = operand(1)[0] - 1;
      return shape;
    }
    const i64 count = given_shape()[0];
    if (op.kernel == LineKernel::sort) {
      if (count < 0 || count > most_groups) {
        refuse_shapes(text_of("the number of groups is {}, but must be from 0 to 2^44", count));
      }
      return op.result == 0 ? shape : Dims{count + 1};
    }
    if (count < 0 || count > shape[op.axis]) {
      refuse_shapes(text_of("k is {}, but must be from 0 to the {} elements along axis {}", count,
                            shape[op.axis], op.axis));
    }
    if (count > most_top_elements) {
      refuse_shapes(text_of("k is {}, which is past the limit of {}", count, most_top_elements));
    }
    shape[op.axis] = count;
    return shape;
  }

  const Graph& graph_;
  const Node& node_;
  const std::vector<Dims>& shapes_;
};

}  // namespace

std::vector<Dims> infer_shapes(const Graph& graph, const Inputs& inputs) {
  std::vector<Dims> shapes;
  shapes.reserve(graph.nodes.size());
  auto rule = graph.extent_rules.begin();
  for (const Node& node : graph.nodes) {
    shapes.push_back(node.op.is<Input>() ? inputs[node.op.as<Input>().position].view().shape()
                                         : ShapeRule(graph, node, shapes).result());
    for (; rule != graph.extent_rules.end() && rule->last_operand() < std::ssize(shapes); ++rule) {
      check_rule(graph, shapes, *rule);
    }
  }
  return shapes;
}

ShapedGraph retraced(const std::function<Values(std::span<const Value>)>& function,
                     const Inputs& inputs) {
  Graph graph = Trace::of({-1, function}, inputs, DType::f32);
  // The rules would keep nodes that nothing else needs.
  graph.extent_rules.clear();
  graph.scalar_rules.clear();
  simplify(graph);
  std::vector<Dims> shapes = infer_shapes(graph, inputs);
  return {std::move(graph), std::move(shapes)};
}

SliceSteps steps_of(const Graph& graph, const std::vector<Dims>& shapes, int id) {
  const Node& node = graph.nodes[id];
  const auto [axis, start, stop, step] = bounds_of(graph, shapes, node);
  const BufferLayout positions =
      BufferLayout(Dims{shapes[node.operands[0]][axis]}).slice(0, start, stop, step);
  return {axis, positions.offset(), positions.strides()[0]};
}

std::optional<BufferLayout> apply_view(const Graph& graph, const std::vector<Dims>& shapes, int id,
                                       const BufferLayout& layout) {
  const Node& view = graph.nodes[id];
  if (view.op.is<Permute>()) {
    return layout.permute(view.op.as<Permute>().axes);
  }
  if (view.op.is<Slice, Split>()) {
    const auto [axis, start, stop, step] = bounds_of(graph, shapes, view);
    return layout.slice(axis, start, stop, step);
  }
  return view.op.is<Broadcast>() ? layout.broadcast_to(shapes[id])
                                 : try_reshape(layout, shapes[id]);
}

std::optional<BufferLayout> try_reshape(const BufferLayout& layout, const Dims& shape) {
  try {
    return layout.reshape(shape);
  } catch (const ArgumentError&) {
    return std::nullopt;
  }
}

}  // namespace weft::detail::fusion
