#include "fusion/graph/graph.hpp"

#include <array>
#include <cmath>

#include "core/promotion.hpp"
#include "core/support/text.hpp"

namespace weft::detail::fusion {

Cost Op::cost() const {
  if (is<UserCall>()) {
    return as<UserCall>().cost;
  }
  return is<Pointwise>() ? operation_of(as<Pointwise>().id).cost : Cost::cheap;
}

std::string Op::name() const {
  if (is<Pointwise>()) {
    return std::string(operation_of(as<Pointwise>().id).name);
  }
  if (is<Along>()) {
    return std::string(as<Along>().name);
  }
  if (is<UserCall>()) {
    return "call of " + as<UserCall>().entry;
  }
  constexpr std::array names = {"input",
                                "constant",
                                "",
                                "",
                                "extent",
                                "index_along",
                                "random_bits",
                                "reshape",
                                "broadcast_to",
                                "squeeze",
                                "permute",
                                "slice",
                                "split",
                                "concatenate",
                                "gather",
                                "",
                                "",
                                "derivative",
                                "sum_back",
                                "add_back",
                                "no_gradient"};
  static_assert(names.size() == std::variant_size_v<variant>);
  return std::string(is<Reduce>() ? as<Reduce>().name : names.at(index()));
}

std::string print(const Op& op, DType dtype) {
  const auto attributes = [&]<class Kind>(const Kind& own) -> std::string {
    if constexpr (std::same_as<Kind, Input>) {
      return text_of(" {}", own.position);
    } else if constexpr (std::same_as<Kind, Constant>) {
      return text_of(" {}", static_cast<double>(value_of_scalar(dtype, own.bits)));
    } else if constexpr (std::same_as<Kind, Permute>) {
      return " " + to_text(own.axes);
    } else if constexpr (requires { own.axes; }) {
      return text_of(" over axes {:#b}", own.axes);
    } else if constexpr (requires { own.axis; }) {
      return text_of(" along {}", own.axis);
    } else {
      return "";
    }
  };
  return op.name() + std::visit(attributes, static_cast<const Op::variant&>(op));
}

int Node::values_read() const {
  if (op.is<Extent, IndexAlong, Random, NoGradient>()) {
    return 0;
  }
  if (op.is<SumBack, AddBack>()) {
    return static_cast<int>(operands.size()) - 1;
  }
  const bool takes_extent = op.is<Along>() && op.as<Along>().kernel >= LineKernel::top;
  return op.is_view() || takes_extent ? 1 : static_cast<int>(operands.size());
}

std::optional<double> constant_of(const Graph& graph, int id) {
  const Node& given = graph.nodes[id];
  const Node& node = given.op.is(OpId::convert) ? graph.nodes[given.operands[0]] : given;
  if (!node.op.is<Constant>() || (node.dtype != DType::f64 && node.dtype != DType::i64)) {
    return std::nullopt;
  }
  const u64 bits = node.op.as<Constant>().bits[0];
  return node.dtype == DType::f64 ? bit_cast<double>(bits)
                                  : static_cast<double>(static_cast<i64>(bits));
}

bool can_share_divisor(const Graph& graph, const Node& node) {
  if (!node.op.is(OpId::divide) || node.held_type() != DType::f32) {
    return false;
  }
  // A compiler multiplies in place of dividing by a power of two, and only positive divisors gain.
  int exponent = 0;
  const std::optional<double> divisor = constant_of(graph, node.operands[1]);
  return !divisor || std::frexp(*divisor, &exponent) > 0.5;
}

Evaluator evaluator_of(const Graph& graph, const Node& node) {
  if (!node.op.is<Pointwise>()) {
    return nullptr;
  }
  const bool flips_bool = node.op.is(OpId::bit_not) && node.dtype == DType::boolean;
  const Operation& operation =
      operation_of(flips_bool ? OpId::logical_not : node.op.as<Pointwise>().id);
  return kind_of(graph.nodes[node.operands.back()].dtype) == Kind::floating ? operation.on_reals
                                                                            : operation.on_integers;
}

std::string print(const Graph& graph) {
  std::string text;
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    text += text_of("%{}: {}{} of rank {} = {}", id, node.is_weak ? "weak " : "", node.dtype,
                    node.rank, print(node.op, node.dtype));
    text += node.operands.empty() ? "\n" : text_of(" of %{}\n", joined(node.operands, ", %"));
  }
  return text + text_of("return %{}\n", joined(graph.outputs, ", %"));
}

}  // namespace weft::detail::fusion
