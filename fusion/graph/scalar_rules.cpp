#include "fusion/graph/scalar_rules.hpp"

#include <cmath>
#include <set>

#include "core/promotion.hpp"
#include "core/support/errors.hpp"

namespace weft::detail::fusion {
namespace {

/// Returns a text such as "input 2 is the scalar 300", or "the scalar 199, made of input 1,".
std::string describe_scalar(const Graph& graph, int id, std::string_view digits) {
  if (graph.nodes[id].op.is<Input>()) {
    return text_of("input {} is the scalar {}, which", id, digits);
  }
  std::set<std::string> origins;
  for (std::set<int> waiting = {id}; !waiting.empty();) {
    const int next = waiting.extract(std::prev(waiting.end())).value();
    const Node& node = graph.nodes[next];
    if (node.op.is_elementwise()) {
      waiting.insert(node.operands.begin(), node.operands.end());
    } else {
      origins.insert(node.op.is<Input>()
                         ? text_of("input {}", next)
                         : text_of("the extent of axis {}", node.op.as<Extent>().axis));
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
    Evaluator function = nullptr;
    if (is_known && node.values_read() != 0) {
      function = evaluator_of(graph, node);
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
    if (const Node& node = graph.nodes[step.node]; node.op.is<Extent>()) {
      extents.push_back(shapes[node.operands[0]][node.op.as<Extent>().axis]);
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
    Number value = 0;
    if (node.op.is<Constant>()) {
      value = value_of_scalar(node.dtype, node.op.as<Constant>().bits);
    } else if (node.op.is<Input>()) {
      value = value_of_scalar(node.dtype, payload_of(inputs[id]));
    } else if (node.op.is<Extent>()) {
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
