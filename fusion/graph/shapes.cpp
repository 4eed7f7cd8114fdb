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
    switch (node_.op) {
      case Op::pointwise:
        return broadcast_operands();
      case Op::extent:
        return {};
      case Op::reshape:
        return reshaped();
      case Op::squeeze:
        return without_axes(operand(0), number(0));
      case Op::split:
        if (operand(0)[number(0)] % number(2) != 0) {
          refuse_shapes(text_of("axis {} does not divide into {} parts", number(0), number(2)));
        }
        [[fallthrough]];
      case Op::permute:
      case Op::slice:
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only a reshape can fail.
        return apply_view(node_, {}, layout_of(operand(0)))->shape();
      case Op::concatenate:
        return concatenated();
      case Op::gather:
        return broadcast_with(with_ones(operand(0), 1 << number(0)), operand(1));
      case Op::reduce:
        return reduced();
      default:
        return operand(0);
    }
  }

 private:
  const Dims& operand(int position) const { return shapes_[node_.operands[position]]; }
  int number(int position) const { return static_cast<int>(node_.numbers[position]); }

  [[noreturn]] void refuse_shapes(std::string_view reason) const {
    std::vector<std::string> shapes(node_.values_read());
    for (int i = 0; i < node_.values_read(); ++i) {
      shapes[i] = to_text(operand(i));
    }
    refuse(fusion_name, "{} of {}: {}", node_.name, joined(shapes, " and "), reason);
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

  Dims reshaped() const {
    Dims wanted;
    int model = 0;
    for (const i64 extent : node_.numbers) {
      wanted.push_back(extent < -1 ? operand(++model)[static_cast<int>(-2 - extent)] : extent);
    }
    try {
      return layout_of(operand(0)).reshape(wanted).shape();
    } catch (const ArgumentError&) {
      refuse_shapes(text_of("it cannot become {}", to_text(wanted)));
    }
  }

  Dims concatenated() const {
    const int axis = number(0);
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

  Dims reduced() const {
    const Dims shape = with_ones(operand(0), number(0));
    if (number(1) != 0 && layout_of(operand(0)).size() == 0 && layout_of(shape).size() != 0) {
      refuse_shapes("the reduced axes are empty, and it has no result for no elements");
    }
    return shape;
  }

  const Node& node_;
  const std::vector<Dims>& shapes_;
};

std::optional<std::int64_t> bound_of(i64 number) {
  return number == no_bound ? std::nullopt : std::optional<std::int64_t>(number);
}

}  // namespace

bool is_same_layout(const View& a, const View& b) {
  bool is_same = a.shape() == b.shape() && offset_of(a) == offset_of(b);
  for (int axis = 0; is_same && axis < a.rank(); ++axis) {
    is_same = a.shape()[axis] == 1 || a.strides()[axis] == b.strides()[axis];
  }
  return is_same;
}

Dims with_ones(const Dims& shape, i64 mask) {
  Dims result = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    result[axis] = (mask >> axis & 1) != 0 ? 1 : shape[axis];
  }
  return result;
}

Dims without_axes(const Dims& shape, i64 mask) {
  Dims result;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if ((mask >> axis & 1) == 0) {
      result.push_back(shape[axis]);
    }
  }
  return result;
}

std::vector<Dims> infer_shapes(const Graph& graph, const Inputs& inputs) {
  std::vector<Dims> shapes;
  shapes.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    shapes.push_back(node.op == Op::input ? inputs[static_cast<int>(node.numbers[0])].view().shape()
                                          : ShapeRule(node, shapes).result());
  }
  return shapes;
}

std::optional<View> apply_view(const Node& view, const Dims& shape, const View& layout) {
  const std::vector<i64>& numbers = view.numbers;
  if (view.op == Op::permute) {
    return layout.permute(numbers);
  }
  if (view.op == Op::slice) {
    return layout.slice(static_cast<int>(numbers[0]), bound_of(numbers[1]), bound_of(numbers[2]),
                        numbers[3]);
  }
  if (view.op == Op::split) {
    const auto axis = static_cast<int>(numbers[0]);
    const i64 length = layout.shape()[axis] / numbers[2];
    return layout.slice(axis, numbers[1] * length, (numbers[1] + 1) * length);
  }
  try {
    return layout.reshape(shape);
  } catch (const ArgumentError&) {
    return std::nullopt;
  }
}

}  // namespace weft::detail::fusion
