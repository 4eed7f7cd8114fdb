#include "fusion/graph/extents.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "core/broadcast.hpp"
#include "core/layout.hpp"
#include "core/promotion.hpp"
#include "core/support/errors.hpp"

namespace weft::detail::fusion {
namespace {

/// Returns what an integer or a bool of `dtype` keeps of `value`.
i64 wrapped_to(DType dtype, i64 value) {
  if (dtype == DType::boolean) {
    return value != 0 ? 1 : 0;
  }
  const auto unused_bits = 64 - bits_of(dtype);
  const u64 top = static_cast<u64>(value) << unused_bits;
  return is_signed(dtype) ? static_cast<i64>(top) >> unused_bits
                          : static_cast<i64>(top >> unused_bits);
}

/// `known` has the values of the node's operands.
i64 unwrapped_value(const Graph& graph, const std::vector<Dims>& shapes, const Node& node,
                    const std::map<int, i64>& known) {
  if (node.op.is<Constant>()) {
    return static_cast<i64>(node.op.as<Constant>().bits[0]);
  }
  if (node.op.is<Extent>()) {
    return shapes[node.operands[0]][node.op.as<Extent>().axis];
  }
  if (node.op.is_cast()) {
    return known.at(node.operands[0]);
  }
  std::array<Number, 3> operands{};
  std::ranges::transform(node.operands, operands.begin(),
                         [&](int id) { return static_cast<Number>(known.at(id)); });
  return static_cast<i64>(evaluator_of(graph, node)(operands[0], operands[1], operands[2]));
}

class RuleChecker {
 public:
  RuleChecker(const Graph& graph, const std::vector<Dims>& shapes, const ExtentRule& rule)
      : graph_(graph), shapes_(shapes), rule_(rule), shape_(shapes[rule.operands[0]]) {}

  void check_same_shapes() const {
    for (const int id : rule_.operands) {
      if (shapes_[id] != shape_) {
        refuse(fusion_name, "{} of {} and {}: the parts differ in shape", rule_.operation,
               to_text(shape_), to_text(shapes_[id]));
      }
    }
  }

  void check_cotangent() const {
    if (const Dims& given = shapes_[rule_.operands[1]]; given != shape_) {
      refuse(fusion_name, "vjp: output {} has shape {}, but its cotangent has shape {}", rule_.axis,
             to_text(shape_), to_text(given));
    }
  }

  void check_blocks() const {
    const i64 size = number(1);
    if (size < 1 || shape_[rule_.axis] % size != 0) {
      refuse_shape(text_of("axis {} has {}{}, which blocks of {} do not divide", rule_.axis,
                           size == 2 ? "an odd extent of " : "a width of ", shape_[rule_.axis],
                           size));
    }
  }

  void check_scales() const {
    if (const Dims& given = shapes_[rule_.operands[1]]; given != shape_) {
      refuse(fusion_name, "{}: the blocks need scales of shape {}, but those have shape {}",
             rule_.operation, to_text(shape_), to_text(given));
    }
  }

  void check_index() const {
    const i64 index = number(1);
    if (index < -shape_[rule_.axis] || index >= shape_[rule_.axis]) {
      refuse_shape(text_of("index {} is out of range for axis {}, so it cannot become {}", index,
                           rule_.axis, to_text(without_axes(shape_, 1 << rule_.axis))));
    }
  }

  void check_widths() const {
    Dims padded = shape_;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      const i64 before = number(1 + (2 * axis));
      const i64 after = number(2 + (2 * axis));
      const auto refuse_widths = [&](std::string_view reason) {
        refuse_shape(text_of("axis {} has the widths {} and {}, {}", axis, before, after, reason));
      };
      if (before < 0 || after < 0) {
        refuse_widths("but a width cannot be negative");
      }
      if (__builtin_add_overflow(padded[axis], before, &padded[axis]) ||
          __builtin_add_overflow(padded[axis], after, &padded[axis])) {
        refuse_widths("which take its extent past 64 bits");
      }
      if (rule_.kind == ExtentRule::Kind::repeating_widths && shape_[axis] == 0 &&
          padded[axis] != 0) {
        refuse_widths("but it is empty, so only a constant can pad it");
      }
    }
    element_count(text_of("{}: {}", fusion_name, rule_.operation), padded);
  }

 private:
  i64 number(int position) const {
    return extent_value(graph_, shapes_, rule_.operands[position], rule_.operation);
  }

  [[noreturn]] void refuse_shape(std::string_view reason) const {
    refuse(fusion_name, "{} of {}: {}", rule_.operation, to_text(shape_), reason);
  }

  const Graph& graph_;
  const std::vector<Dims>& shapes_;
  const ExtentRule& rule_;
  const Dims& shape_;
};

}  // namespace

bool is_made_of_extents(const Graph& graph, const Node& node) {
  if (kind_of(node.dtype) > Kind::integer) {
    return false;
  }
  return node.op.is<Constant, Extent>() ||
         ((node.op.is_cast() || evaluator_of(graph, node) != nullptr) &&
          std::ranges::all_of(node.operands, [&](int id) { return graph.nodes[id].is_extent; }));
}

std::optional<i64> integer_value(const Graph& graph, const std::vector<Dims>& shapes, int id) {
  if (!graph.nodes[id].is_extent) {
    return std::nullopt;
  }
  // An expression may be thousands of nodes deep and share its parts, so this does not recurse.
  // Operands have lower ids than their readers, so a walk down the map meets all that it adds.
  std::map<int, i64> values = {{id, 0}};
  for (auto next = values.end(); next != values.begin();) {
    const Node& node = graph.nodes[(--next)->first];
    for (int i = 0; i < node.values_read(); ++i) {
      values.try_emplace(node.operands[i]);
    }
  }
  for (auto& [own, value] : values) {
    const Node& node = graph.nodes[own];
    value = wrapped_to(node.dtype, unwrapped_value(graph, shapes, node, values));
    if (node.dtype == DType::u64 && value < 0) {
      return std::nullopt;
    }
  }
  return values.at(id);
}

i64 extent_value(const Graph& graph, const std::vector<Dims>& shapes, int id,
                 std::string_view operation) {
  const std::optional<i64> value = integer_value(graph, shapes, id);
  if (!value) {
    refuse(fusion_name, "{}: an extent is made of a u64 that does not fit i64", operation);
  }
  return *value;
}

void check_rule(const Graph& graph, const std::vector<Dims>& shapes, const ExtentRule& rule) {
  const RuleChecker checker(graph, shapes, rule);
  if (rule.kind == ExtentRule::Kind::same_shapes) {
    checker.check_same_shapes();
  } else if (rule.kind == ExtentRule::Kind::index) {
    checker.check_index();
  } else if (rule.kind == ExtentRule::Kind::cotangent) {
    checker.check_cotangent();
  } else if (rule.kind == ExtentRule::Kind::blocks) {
    checker.check_blocks();
  } else if (rule.kind == ExtentRule::Kind::scales) {
    checker.check_scales();
  } else {
    checker.check_widths();
  }
}

}  // namespace weft::detail::fusion
