#include "fusion/graph/scalar_rules.hpp"

#include <cmath>
#include <set>

#include "core/promotion.hpp"
#include "core/support/errors.hpp"
#include "weft/device/prelude/fused_operations.hpp"

namespace weft::detail::fusion {
namespace {

using Number = ScalarRules::Number;
using Function = ScalarRules::Function;

// Each returns from the function that it stands in, if `name` is `operation`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and operators.
#define WEFT_RULE(operation, Type, ...)                              \
  if (name == operation) {                                           \
    return [](Number first, Number second, Number third) -> Number { \
      [[maybe_unused]] const auto a = static_cast<Type>(first);      \
      [[maybe_unused]] const auto b = static_cast<Type>(second);     \
      [[maybe_unused]] const auto c = static_cast<Type>(third);      \
      return __VA_ARGS__;                                            \
    };                                                               \
  }
#define WEFT_INFIX(symbol, Type) WEFT_RULE(#symbol, Type, a symbol b)
#define WEFT_WRAPPING(symbol) \
  WEFT_RULE(#symbol, i64, static_cast<i64>(wrapping(a) symbol wrapping(b)))
#define WEFT_UNARY(function) WEFT_RULE(#function, double, weft::function(a))
#define WEFT_BINARY(function) WEFT_RULE(#function, T, weft::function(a, b))

/// The operations that are the same code for integers and for floats.
template <class T>
Function shared_function(std::string_view name) {
  // clang-format off
  WEFT_INFIX(==, Number) WEFT_INFIX(!=, Number) WEFT_INFIX(<, Number) WEFT_INFIX(<=, Number)
  WEFT_INFIX(>, Number) WEFT_INFIX(>=, Number)
  WEFT_FOR_REDEFINED_FUNCTIONS(WEFT_BINARY)
  WEFT_BINARY(maximum) WEFT_BINARY(minimum) WEFT_BINARY(floor_divide) WEFT_BINARY(trunc_divide)
  WEFT_RULE("%", T, weft::remainder(a, b))
  WEFT_RULE("abs", T, weft::abs(a))
  WEFT_RULE("where", Number, a != 0 ? b : c)
  WEFT_RULE("convert", Number, a) WEFT_RULE("real", Number, a) WEFT_RULE("conj", Number, a)
  WEFT_RULE("imag", Number, 0)
  return nullptr;
  // clang-format on
}

Function integer_function(std::string_view name, bool is_boolean) {
  // clang-format off
  WEFT_WRAPPING(+) WEFT_WRAPPING(-) WEFT_WRAPPING(*)
  WEFT_INFIX(&, i64) WEFT_INFIX(|, i64) WEFT_INFIX(^, i64) WEFT_INFIX(&&, bool) WEFT_INFIX(||, bool)
  WEFT_RULE("<<", i64, shift_left(a, b)) WEFT_RULE(">>", i64, shift_right(a, b))
  WEFT_RULE("unary -", i64, wrapping_negate(a)) WEFT_RULE("unary !", bool, !a)
  if (is_boolean) { WEFT_RULE("unary ~", bool, !a) }
  WEFT_RULE("unary ~", i64, ~a)
  return shared_function<i64>(name);
  // clang-format on
}

Function real_function(std::string_view name) {
  using T = double;
  // clang-format off
  WEFT_INFIX(+, T) WEFT_INFIX(-, T) WEFT_INFIX(*, T) WEFT_INFIX(/, T) WEFT_RULE("unary -", T, -a)
  WEFT_FOR_UNARY_FUNCTIONS(WEFT_UNARY) WEFT_FOR_PREDICATES(WEFT_UNARY)
  WEFT_UNARY(sigmoid) WEFT_UNARY(silu) WEFT_UNARY(gelu) WEFT_UNARY(gelu_tanh)
  WEFT_FOR_BINARY_FUNCTIONS(WEFT_BINARY)
  WEFT_RULE("fma", T, weft::fma(a, b, c)) WEFT_RULE("lerp", T, weft::lerp(a, b, c))
  return shared_function<T>(name);
  // clang-format on
}

#undef WEFT_RULE
#undef WEFT_INFIX
#undef WEFT_WRAPPING
#undef WEFT_UNARY
#undef WEFT_BINARY
// NOLINTEND(bugprone-macro-parentheses)

/// Such as "input 2 is the scalar 300", or "the scalar 199, made of input 1,".
std::string describe_scalar(const Graph& graph, int id, std::string_view digits) {
  if (graph.nodes[id].op == Op::input) {
    return text_of("input {} is the scalar {}, which", id, digits);
  }
  std::set<std::string> origins;
  for (std::set<int> waiting = {id}; !waiting.empty();) {
    const int next = waiting.extract(std::prev(waiting.end())).value();
    const Node& node = graph.nodes[next];
    if (node.op == Op::pointwise) {
      waiting.insert(node.operands.begin(), node.operands.end());
    } else {
      origins.insert(node.op == Op::input ? text_of("input {}", next)
                                          : text_of("the extent of axis {}", node.numbers[0]));
    }
  }
  return origins.empty() ? text_of("the constant {}", digits)
                         : text_of("the scalar {}, made of {},", digits, joined(origins, " and "));
}

std::string digits_of(Number value) {
  return text_of("{}", static_cast<double>(value));
}

}  // namespace

ScalarRules::ScalarRules(const Graph& graph) : step_of_(graph.nodes.size(), -1) {
  std::vector<bool> is_needed(graph.nodes.size());
  for (const ScalarRule& rule : graph.scalar_rules) {
    is_needed[rule.node] = true;
  }
  for (std::size_t id = graph.nodes.size(); id-- > 0;) {
    for (int i = 0; is_needed[id] && i < graph.nodes[id].values_read(); ++i) {
      is_needed[graph.nodes[id].operands[i]] = true;
    }
  }
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    const Node& node = graph.nodes[id];
    bool is_known = is_needed[id] && kind_of(node.dtype) != Kind::complex;
    Function function = nullptr;
    if (is_known && node.values_read() != 0) {
      function = kind_of(graph.nodes[node.operands.back()].dtype) == Kind::floating
                     ? real_function(node.name)
                     : integer_function(node.name, node.dtype == DType::boolean);
      is_known = function != nullptr &&
                 std::ranges::all_of(node.operands, [&](int own) { return step_of_[own] >= 0; });
    }
    if (is_known) {
      step_of_[id] = static_cast<int>(steps_.size());
      steps_.push_back({id, function});
    }
  }
}

std::vector<i64> ScalarRules::extents_in(const Graph& graph,
                                         const std::vector<Dims>& shapes) const {
  std::vector<i64> extents;
  for (const Step& step : steps_) {
    if (const Node& node = graph.nodes[step.node]; node.op == Op::extent) {
      extents.push_back(shapes[node.operands[0]][static_cast<int>(node.numbers[0])]);
    }
  }
  return extents;
}

void ScalarRules::check(const Graph& graph, const Inputs& inputs, std::span<const i64> extents,
                        const ParameterType& parameter_type) const {
  // It keeps its memory, so that a warm call allocates nothing.
  thread_local std::vector<Number> values;
  values.clear();
  const auto operand = [&](const Node& node, std::size_t position) {
    return position < node.operands.size() ? values[step_of_[node.operands[position]]] : 0;
  };
  auto next_extent = extents.begin();
  for (const auto [id, function] : steps_) {
    const Node& node = graph.nodes[id];
    Number value = node.constant;
    if (node.op == Op::input) {
      value = value_of_scalar(node.dtype, payload_of(inputs[id]));
    } else if (node.op == Op::extent) {
      value = *next_extent++;
    } else if (function != nullptr) {
      value = function(operand(node, 0), operand(node, 1), operand(node, 2));
    }
    values.push_back(node.dtype == DType::boolean ? static_cast<Number>(value != 0) : value);
  }

  for (const ScalarRule& rule : graph.scalar_rules) {
    if (step_of_[rule.node] < 0) {
      continue;
    }
    const Node& node = graph.nodes[rule.node];
    const Number value = values[step_of_[rule.node]];
    if (rule.kind == ScalarRule::Kind::is_probability) {
      if (std::isnan(value) || value < 0 || value > 1) {
        refuse(fusion_name, "{}: {} is not a probability from 0 to 1", rule.operation,
               describe_scalar(graph, rule.node, digits_of(value)));
      }
    } else if (rule.kind == ScalarRule::Kind::is_whole_power) {
      if (misfit(std::pow(operand(node, 0), operand(node, 1)), DType::i64) ||
          (value == 0 && operand(node, 0) != 0)) {
        refuse(fusion_name,
               "pow: {} is an exponent that takes the integer {} to no integer of 64 bits; make "
               "the base a float",
               describe_scalar(graph, node.operands[1], digits_of(operand(node, 1))),
               digits_of(operand(node, 0)));
      }
    } else {
      const bool is_parameter = rule.kind == ScalarRule::Kind::fits_parameter;
      const DType type = is_parameter ? parameter_type(rule).value_or(DType::f64) : rule.type;
      if (const auto digits = misfit(value, type)) {
        refuse(fusion_name, "{}: {} does not fit {} {}", rule.operation,
               describe_scalar(graph, rule.node, *digits),
               is_parameter ? "its parameter's type" : "the compute type", type);
      }
    }
  }
}

}  // namespace weft::detail::fusion
