#include "fusion/graph/shapes.hpp"

#include <algorithm>

#include "core/broadcast.hpp"
#include "core/support/errors.hpp"

namespace weft::detail::fusion {
namespace {

class ShapeRule {
 public:
  ShapeRule(const Node& node, const std::vector<Dims>& shapes) : node_(node), shapes_(shapes) {}

  Dims result() const {
    const Op& op = node_.op;
    if (op.is_elementwise()) {
      return broadcast_operands();
    }
    if (op.is<Split>() && operand(0)[op.as<Split>().axis] % op.as<Split>().pieces != 0) {
      refuse_shapes(text_of("axis {} does not divide into {} parts", op.as<Split>().axis,
                            op.as<Split>().pieces));
    }
    if (op.is<Split, Permute, Slice>()) {
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only a reshape can fail.
      return apply_view(node_, {}, BufferLayout(operand(0)))->shape();
    }
    return std::visit([&](const auto& own) { return shape_of(own); },
                      static_cast<const Op::variant&>(op));
  }

 private:
  const Dims& operand(int position) const { return shapes_[node_.operands[position]]; }

  /// Any other operation has the shape of its model.
  Dims shape_of(const auto& /*op*/) const { return operand(0); }
  static Dims shape_of(const Extent& /*op*/) { return {}; }
  Dims shape_of(const Squeeze& op) const { return without_axes(operand(0), op.axes); }
  Dims shape_of(const Gather& op) const {
    return broadcast_with(with_ones(operand(0), 1 << op.axis), operand(1));
  }

  [[noreturn]] void refuse_shapes(std::string_view reason) const {
    std::vector<std::string> shapes(node_.values_read());
    for (int i = 0; i < node_.values_read(); ++i) {
      shapes[i] = to_text(operand(i));
    }
    refuse(fusion_name, "{} of {}: {}", node_.op.name(), joined(shapes, " and "), reason);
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

  Dims shape_of(const Reshape& op) const {
    Dims wanted;
    int model = 0;
    for (const auto& item : op.shape) {
      const Extent* extent = std::get_if<Extent>(&item);
      wanted.push_back(extent != nullptr ? operand(++model)[extent->axis] : std::get<i64>(item));
    }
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

  const Node& node_;
  const std::vector<Dims>& shapes_;
};

}  // namespace

std::vector<Dims> infer_shapes(const Graph& graph, const Inputs& inputs) {
  std::vector<Dims> shapes;
  shapes.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    shapes.push_back(node.op.is<Input>() ? inputs[node.op.as<Input>().position].view().shape()
                                         : ShapeRule(node, shapes).result());
  }
  return shapes;
}

std::optional<BufferLayout> apply_view(const Node& view, const Dims& shape,
                                       const BufferLayout& layout) {
  if (view.op.is<Permute>()) {
    return layout.permute(view.op.as<Permute>().axes);
  }
  if (view.op.is<Slice>()) {
    const auto& [axis, start, stop, step] = view.op.as<Slice>();
    return layout.slice(axis, start, stop, step);
  }
  if (view.op.is<Split>()) {
    const auto [axis, piece, pieces] = view.op.as<Split>();
    const i64 length = layout.shape()[axis] / pieces;
    return layout.slice(axis, piece * length, (piece + 1) * length);
  }
  try {
    return layout.reshape(shape);
  } catch (const ArgumentError&) {
    return std::nullopt;
  }
}

}  // namespace weft::detail::fusion
