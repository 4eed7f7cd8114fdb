#include "tests/differential/spelling.hpp"

#include <array>
#include <map>
#include <stdexcept>

#include "core/dtype_names.hpp"
#include "core/support/text.hpp"
#include "tests/differential/typing.hpp"
#include "tests/support/reductions.hpp"

namespace test::fuzz {
namespace {

using weft::Value;
using weft::detail::cpp_name_of;
using weft::detail::joined;
using weft::detail::text_of;

weft::Axes axes_of(const Node& reduction) {
  std::vector<int> axes;
  for (int axis = 0; reduction.numbers[0] >> axis != 0; ++axis) {
    if ((reduction.numbers[0] >> axis & 1) != 0) {
      axes.push_back(axis);
    }
  }
  return weft::axes(axes);
}

weft::ScanAxis scan_axis_of(const Node& scan) {
  const weft::ScanAxis axis = static_cast<int>(scan.numbers[0]);
  const weft::ScanAxis turned = scan.numbers[1] != 0 ? reversed(axis) : axis;
  return scan.op == Op::cumsum && scan.numbers[2] != 0 ? exclusive(turned) : turned;
}

Value later_unless_zero(const Value& earlier, const Value& later) {
  return where(later == 0, earlier, later);
}

Value reduced_value(const Node& node, const Value& x) {
  const weft::KeepDims keep =
      std::ssize(node.shape) == x.rank() ? weft::keep_dims : weft::KeepDims{};
  if (node.op == Op::var) {
    return var(x, axes_of(node), 1, keep);
  }
  using Reduction = Value (*)(const Value&, const weft::Axes&, weft::KeepDims);
  const std::map<Op, Reduction> all = {{Op::sum, weft::sum},
                                       {Op::max, weft::max},
                                       {Op::argmax, weft::argmax},
                                       {Op::mean, weft::mean},
                                       {Op::any, weft::any}};
  return all.at(node.op)(x, axes_of(node), keep);
}

/// Writes the numbers that a node takes as extents, either as constants or from its operand's
/// shape.
std::vector<Value> extents_of(const Case& made, const Node& node, const Value& x,
                              const Shape& numbers) {
  const Shape& shape = made.nodes[node.operands[0]].shape;
  std::vector<Value> extents;
  for (const std::int64_t number : numbers) {
    const auto axis = static_cast<int>(extents.size() % shape.size());
    extents.push_back(node.computes_extents
                          ? floor_divide(extent(x, axis), 2) + (number - (shape[axis] / 2))
                          : Value(number));
  }
  return extents;
}

/// A slice that goes backwards always runs to the start.
std::optional<std::int64_t> stop_of(const Node& slice) {
  const std::int64_t step = slice.numbers[2];
  return step < 0 ? std::nullopt
                  : std::optional(slice.numbers[1] + (step * slice.shape[slice.numbers[0]]));
}

Value padded_value(const Node& node, const Value& x, const std::vector<Value>& numbers) {
  std::vector<weft::PadWidths> widths;
  for (std::size_t i = 1; i < numbers.size(); i += 2) {
    widths.push_back({numbers[i], numbers[i + 1]});
  }
  return pad(x, widths, static_cast<weft::PadMode>(node.numbers[0]), 1);
}

Value traced_value(const Case& made, const Node& node, const std::vector<Value>& x,
                   std::span<const Value> inputs) {
  const auto extents = [&](const Shape& numbers) { return extents_of(made, node, x[0], numbers); };
  const auto axis = static_cast<int>(node.numbers.empty() ? 0 : node.numbers[0]);
  switch (node.op) {
      // clang-format off
    case Op::input: return inputs[axis];
    case Op::cast: return cast(x[0], node.dtype);
    case Op::bit_cast: return bit_cast(x[0], node.dtype);
    case Op::negate: return -x[0];
    case Op::abs: return abs(x[0]);
    case Op::floor: return floor(x[0]);
    case Op::sqrt: return sqrt(x[0]);
    case Op::exp: return exp(x[0]);
    case Op::tanh: return tanh(x[0]);
    case Op::conj: return conj(x[0]);
    case Op::real: return real(x[0]);
    case Op::add: return x[0] + x[1];
    case Op::subtract: return x[0] - x[1];
    case Op::multiply: return x[0] * x[1];
    case Op::divide: return x[0] / x[1];
    case Op::maximum: return maximum(x[0], x[1]);
    case Op::minimum: return minimum(x[0], x[1]);
    case Op::floor_divide: return floor_divide(x[0], x[1]);
    case Op::remainder: return x[0] % x[1];
    case Op::bit_xor: return x[0] ^ x[1];
    case Op::copysign: return copysign(x[0], x[1]);
    case Op::less: return x[0] < x[1];
    case Op::equal: return x[0] == x[1];
    case Op::call: return weft::call("f", "template <class T> T f(T a, T b) { return a < b ? a : b; }", x);
    case Op::where: return where(x[0], x[1], x[2]);
    case Op::index_along: return index_along(x[0], axis);
    case Op::arange: return arange(extent(x[0], -1));
    case Op::uniform: return uniform(x[0], inputs.back());
    case Op::permute: return permute(x[0], node.numbers);
    case Op::slice: return slice(x[0], axis, extents(node.numbers)[1], stop_of(node), extents(node.numbers)[2]);
    case Op::reshape: return reshape(x[0], extents(node.shape));
    case Op::broadcast_to: return broadcast_to(x[0], extents(node.shape));
    case Op::flip: return flip(x[0], axis);
    case Op::select: return select(x[0], axis, extents(node.numbers)[1]);
    case Op::roll: return roll(x[0], x[1] * node.numbers[1], axis);
    case Op::stack: return weft::stack(x, axis);
    case Op::pad: return padded_value(node, x[0], extents(node.numbers));
    case Op::concatenate: return weft::concatenate(x, axis);
    case Op::gather: return gather(x[0], axis, x[1], 1);
    case Op::cumsum: return cumsum(x[0], scan_axis_of(node));
    case Op::last_nonzero: return scan(later_unless_zero, x[0], scan_axis_of(node));
    case Op::top_values: return topk(x[0], node.shape[axis], axis).first;
    case Op::top_positions: return topk(x[0], node.shape[axis], axis).second;
    case Op::segment_sum: return sum(x[0], segments(axis, x[1]));
    case Op::segment_mean: return mean(x[0], segments(axis, x[1]));
    case Op::group_order: return group_by(x[0], node.numbers[0]).first;
    case Op::group_offsets: return group_by(x[0], node.numbers[0]).second;
    // clang-format on
    case Op::constant: {
      const Real value = node.scalar.value_or(0);
      return node.dtype == DType::i64 ? Value(static_cast<std::int64_t>(value))
                                      : Value(static_cast<double>(value));
    }
    default:
      return reduced_value(node, x[0]);
  }
}

std::vector<Value> trace(const Case& made, std::span<const Value> inputs) {
  std::vector<Value> values;
  for (const Node& node : made.nodes) {
    std::vector<Value> operands;
    operands.reserve(node.operands.size());
    for (const int id : node.operands) {
      operands.push_back(values[id]);
    }
    if (values.emplace_back(traced_value(made, node, operands, inputs)).dtype() != node.dtype) {
      throw std::logic_error(
          text_of("v{} has the dtype {}", values.size() - 1, values.back().dtype()));
    }
  }
  std::vector<Value> results;
  results.reserve(made.outputs.size());
  for (const Output& output : made.outputs) {
    results.push_back(values[output.node]);
  }
  return results;
}

/// C++ for a pointwise node. `{0}` and so on are its operands, converted to their common type.
std::string pattern_of(const Node& node) {
  const std::map<Op, const char*> symbols = {
      {Op::add, "+"},     {Op::subtract, "-"}, {Op::multiply, "*"}, {Op::divide, "/"},
      {Op::bit_xor, "^"}, {Op::less, "<"},     {Op::equal, "=="}};
  // Integers wrap only as unsigned numbers.
  const bool wraps =
      kind_of(node.common) < Kind::floating && node.op != Op::less && node.op != Op::equal;
  const char* const as = bytes_of(node.common) == 8 ? "uint64_t" : "uint32_t";
  if (const auto symbol = symbols.find(node.op); symbol != symbols.end()) {
    return text_of("{0}({{0}}) {1} {0}({{1}})", wraps ? as : "", symbol->second);
  }
  switch (node.op) {
    case Op::cast:
      return text_of("weft::cast<{}>({{0}})", cpp_name_of(node.dtype));
    case Op::bit_cast:
      return node.dtype == DType::boolean
                 ? "__builtin_bit_cast(uint8_t, {0}) != 0"
                 : text_of("__builtin_bit_cast({}, {{0}})", cpp_name_of(node.dtype));
    case Op::negate:
      return wraps ? text_of("0 - {}({{0}})", as) : "-{0}";
    case Op::conj:
    case Op::real:
      return is_complex(node.common) ? text_of("weft::{}({{0}})", name_of(node.op)) : "{0}";
    case Op::call:
      return "{0} < {1} ? {0} : {1}";
    case Op::where:
      return "{0} ? {1} : {2}";
    default:
      return text_of("weft::{}({})", name_of(node.op),
                     node.operands.size() == 1 ? "{0}" : "{0}, {1}");
  }
}

/// A variable for each pointwise node. The inputs are the parameters v0, v1 and so on.
std::string statements_of(const Case& made) {
  std::string text;
  for (std::size_t id = made.inputs.size();
       id < made.nodes.size() && made.nodes[id].op < Op::cumsum; ++id) {
    const Node& node = made.nodes[id];
    if (node.op == Op::whole_at) {
      text += text_of("  const auto v{} = v{}[{}];\n", id, node.operands[0], node.numbers[0]);
      continue;
    }
    std::array<std::string, 3> operands;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const bool is_as_it_is = node.op == Op::cast || (node.op == Op::where && i == 0);
      const DType taken = node.op == Op::bit_cast ? node.common : held_in(node.common);
      operands.at(i) = is_as_it_is
                           ? text_of("v{}", node.operands[i])
                           : text_of("weft::cast<{}>(v{})", cpp_name_of(taken), node.operands[i]);
    }
    text += text_of("  const {} v{} = {};\n", cpp_name_of(held_in(node.dtype)), id,
                    text_of(fmt::runtime(pattern_of(node)), operands[0], operands[1], operands[2]));
  }
  return text;
}

std::string parameters_of(const Case& made) {
  std::vector<std::string> parameters;
  parameters.reserve(made.inputs.size());
  for (const Input& input : made.inputs) {
    const std::string_view type = input.declared ? cpp_name_of(*input.declared) : "T";
    parameters.push_back(input.is_whole ? text_of("weft::Whole<{}> v{}", type, input.node)
                                        : text_of("{} v{}", type, input.node));
  }
  return joined(parameters, ", ");
}

Form source_map(const Case& made) {
  std::vector<int> results;
  results.reserve(made.outputs.size());
  for (const Output& output : made.outputs) {
    results.push_back(output.node);
  }
  return form_of(
      "source",
      weft::JitMap(
          "f", text_of("template <class T> auto f({}) {{\n{}  return std::make_tuple(v{});\n}}\n",
                       parameters_of(made), statements_of(made), joined(results, ", v"))));
}

std::string reducer_source(const Case& made, const Node& reduction) {
  constexpr std::string_view text = R"(template <class T> struct R {{
using Base = weft::{0}<{1}>;
using Total = typename Base::Total;
Total identity() const {{ return Base().identity(); }}
Total map({2}{3}) const {{
{4}  return Base().map(v{5}{6});
}}
Total combine(Total a, Total b) const {{ return Base().combine(a, b); }}
auto finish(Total total, long long count) const {{ return Base().finish(total, count); }}
}};)";
  const std::map<Op, const char*> bases = {{Op::sum, "Sum"},
                                           {Op::cumsum, "Sum"},
                                           {Op::max, "Max"},
                                           {Op::argmax, "ArgMax"},
                                           {Op::mean, "Mean"}};
  const bool takes_index = reduction.op == Op::argmax;
  const int value = reduction.operands[0];
  return text_of(fmt::runtime(text), bases.at(reduction.op), cpp_name_of(made.nodes[value].dtype),
                 parameters_of(made), takes_index ? ", weft::Index index" : "", statements_of(made),
                 value, takes_index ? ", index" : "");
}

Form compiled_function(const Case& made, const Node& result) {
  switch (made.compiled) {
    case Compiled::butterfly:
      return butterfly_forms()[0];
    case Compiled::selecting_butterfly:
      return selecting_forms()[0];
    case Compiled::general_butterfly:
      return selecting_forms()[1];
    case Compiled::negated_maximum:
      return negated_maximum_lambda();
    case Compiled::complex_copy:
      return copy_lambda(DType::c128);
    case Compiled::sum:
      return sum_forms(axes_of(result))[0];
    case Compiled::argmax:
      return argmax_forms(axes_of(result))[0];
    default:
      return var_mean_forms(axes_of(result))[0];
  }
}

}  // namespace

Form spell(const Case& made) {
  const Node& result = made.nodes[made.outputs[0].node];
  if (made.written != Written::fusion && result.op == Op::cumsum) {
    return source_reducer(made.written == Written::named_reducer
                              ? weft::JitScan("sum")
                              : weft::JitScan("R", reducer_source(made, result)),
                          scan_axis_of(result));
  }
  switch (made.written) {
    case Written::fusion:
      return form_of("fusion", weft::Fusion([&made](std::span<const Value> inputs) {
                       return trace(made, inputs);
                     }));
    case Written::source_map:
      return source_map(made);
    case Written::source_reducer:
      return source_reducer(weft::JitReduce("R", reducer_source(made, result)), axes_of(result));
    case Written::named_reducer:
      return source_reducer(weft::JitReduce(result.op == Op::var ? "var_mean" : name_of(result.op)),
                            axes_of(result));
    default:
      return compiled_function(made, result);
  }
}

}  // namespace test::fuzz
