#include "tests/interpreter/interpreter.hpp"

#include <cmath>
#include <stdexcept>

#include "fusion/graph/shapes.hpp"

namespace test::interpreter {

using namespace fusion;
using weft::DType;
using weft::detail::Kind;
using weft::detail::kind_of;
using weft::detail::with_ones;

namespace {

Elements gathered(const Gather& op, const Dims& shape, const Dims& source_shape,
                  const Elements& source, const Elements& indices, double fill) {
  const BufferLayout dense(source_shape);
  const BufferLayout firsts(with_ones(source_shape, 1 << op.axis), dense.strides());
  Elements result;
  for (const i64 first : offsets_of(firsts.broadcast_to(shape))) {
    const auto index = static_cast<i64>(indices[result.size()]);
    const bool is_within = index >= 0 && index < source_shape[op.axis];
    result.push_back(is_within ? source[first + (index * dense.strides()[op.axis])] : fill);
  }
  return result;
}

Elements computed_for_each(const Op& op, DType type, i64 count,
                           const std::vector<Elements>& arguments) {
  Elements result;
  Elements own(arguments.size());
  for (i64 i = 0; i < count; ++i) {
    std::ranges::transform(arguments, own.begin(),
                           [&](const Elements& argument) { return argument[i]; });
    result.push_back(compute(op, type, own));
  }
  return result;
}

Elements run_node(const ScheduleRequest& request, int id, const std::vector<Elements>& values) {
  const Node& node = request.graph.nodes[id];
  const Op& op = node.op;
  const Dims& shape = request.shapes[id];
  const BufferLayout dense(shape);
  const auto shape_of = [&](int operand) -> const Dims& {
    return request.shapes[node.operands[operand]];
  };
  const auto value_of = [&](int operand) -> const Elements& {
    return values[node.operands[operand]];
  };
  const auto spread = [&](int operand) {
    return picked(value_of(operand), BufferLayout(shape_of(operand)).broadcast_to(shape));
  };
  if (op.is<Extent>()) {
    return {static_cast<double>(shape_of(0)[op.as<Extent>().axis])};
  }
  if (op.is<IndexAlong>()) {
    const Dims line = with_ones(shape, ~(1 << op.as<IndexAlong>().axis));
    const std::vector<i64> positions = offsets_of(BufferLayout(line).broadcast_to(shape));
    return {positions.begin(), positions.end()};
  }
  if (op.is_view()) {
    const auto layout = apply_view(request.graph, request.shapes, id, BufferLayout(shape_of(0)));
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a dense layout takes any view.
    return picked(value_of(0), *layout);
  }
  if (op.is<Reduce>()) {
    return reduce(op.as<Reduce>(), shape_of(0), value_of(0));
  }
  if (op.is<Gather>()) {
    return gathered(op.as<Gather>(), shape, shape_of(0), value_of(0), spread(1), value_of(2)[0]);
  }
  std::vector<Elements> arguments;
  Elements result(dense.size());
  for (int i = 0, end = 0; i < std::ssize(node.operands); ++i) {
    if (!op.is<Concatenate>()) {
      arguments.push_back(spread(i));
      continue;
    }
    const int axis = op.as<Concatenate>().axis;
    const int start = std::exchange(end, end + static_cast<int>(shape_of(i)[axis]));
    auto next = value_of(i).begin();
    for (const i64 offset : offsets_of(dense.slice(axis, start, end))) {
      result[offset] = *next++;
    }
  }
  return op.is<Concatenate>() ? result
                              : computed_for_each(op, node.held_type(), dense.size(), arguments);
}

/// Returns what a stage's input gives at each element of its domain.
Elements loaded(const Stage& stage, const StageOperand& input, const Memory& memory) {
  const BufferLayout layout = input.layout.broadcast_to(stage.domain);
  if (input.kind == StageOperand::Kind::tensor) {
    return memory.read(input.buffer, layout);
  }
  // An address is given as its offset, which only a gather uses.
  const std::vector<i64> numbers = input.kind == StageOperand::Kind::number
                                       ? std::vector(layout.size(), input.number)
                                       : offsets_of(layout);
  return {numbers.begin(), numbers.end()};
}

}  // namespace

void require(bool holds, std::string_view rule) {
  if (!holds) {
    throw std::logic_error("the schedule breaks the rule that " + std::string(rule));
  }
}

void Memory::fill_input(int input, const BufferLayout& layout, const Elements& elements) {
  auto next = elements.begin();
  for (const i64 offset : offsets_of(layout)) {
    buffers_[{Buffer::Owner::input, input}][offset] = *next++;
  }
}

double Memory::read(Buffer buffer, i64 offset) const {
  const auto found = buffers_.find(buffer);
  require(found != buffers_.end() && found->second.contains(offset),
          "only what has been written is read");
  return found->second.at(offset);
}

Elements Memory::read(Buffer buffer, const BufferLayout& layout) const {
  Elements elements;
  for (const i64 offset : offsets_of(layout)) {
    elements.push_back(read(buffer, offset));
  }
  return elements;
}

void Memory::write(Buffer buffer, i64 offset, double value) {
  require(buffers_[buffer].emplace(offset, value).second, "each element is written once");
  for (int input = 0; input < std::ssize(overwritten_by_); ++input) {
    if (buffer == Buffer{Buffer::Owner::output, overwritten_by_[input]}) {
      buffers_[{Buffer::Owner::input, input}][offset] = value;
    }
  }
}

i64 Memory::written_to(Buffer buffer) const {
  return buffers_.contains(buffer) ? std::ssize(buffers_.at(buffer)) : 0;
}

std::vector<i64> offsets_of(const BufferLayout& layout) {
  std::vector<i64> offsets = {layout.offset()};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    for (const i64 outer : std::exchange(offsets, {})) {
      for (i64 i = 0; i < layout.shape()[axis]; ++i) {
        offsets.push_back(outer + (i * layout.strides()[axis]));
      }
    }
  }
  return offsets;
}

Elements picked(const Elements& elements, const BufferLayout& layout) {
  Elements result;
  for (const i64 offset : offsets_of(layout)) {
    result.push_back(elements.at(offset));
  }
  return result;
}

double compute(const Op& op, DType type, const Elements& arguments) {
  if (op.is<Constant>()) {
    const auto bits = op.as<Constant>().bits[0];
    return type == DType::f64 ? std::bit_cast<double>(bits)
                              : static_cast<double>(static_cast<i64>(bits));
  }
  const auto& own = op.as<Pointwise>();
  if (op.is_cast() || own.id == OpId::convert || own.id == OpId::round_scalar) {
    return kind_of(own.type) == Kind::floating ? arguments[0] : std::trunc(arguments[0]);
  }
  const Operation& operation = operation_of(own.id);
  const Evaluator evaluator =
      kind_of(own.type) == Kind::floating ? operation.on_reals : operation.on_integers;
  require(evaluator != nullptr, "the interpreter knows " + op.name());
  const auto argument = [&](std::size_t i) { return i < arguments.size() ? arguments[i] : 0; };
  return static_cast<double>(evaluator(argument(0), argument(1), argument(2)));
}

double reduce(const Reduce& op, const std::map<i64, double>& elements) {
  const std::string_view name = op.reducer->name;
  if (name == "max" || name == "argmax") {
    const auto best =
        std::ranges::max_element(elements, {}, [](const auto& one) { return one.second; });
    return name == "argmax" ? static_cast<double>(best->first)
                            : (elements.empty() ? -HUGE_VAL : best->second);
  }
  const auto sum_of = [&](auto term) {
    double sum = 0;
    for (const auto& [place, value] : elements) {
      sum += term(value);
    }
    return sum;
  };
  const auto count = static_cast<double>(elements.size());
  const double sum = sum_of([](double x) { return x; });
  if (name == "sum" || name == "mean") {
    return name == "sum" ? sum : sum / count;
  }
  const double centre = op.correction ? sum / count : 0;
  const double squares = sum_of([&](double x) { return (x - centre) * (x - centre); });
  return op.correction ? squares / (count - std::bit_cast<double>(*op.correction))
                       : std::sqrt(squares);
}

Elements reduce(const Reduce& op, const Dims& shape, const Elements& elements) {
  const Dims strides = BufferLayout::dense_strides(shape);
  const std::vector<i64> along = offsets_of({with_ones(shape, ~i64{op.axes}), strides});
  Elements result;
  for (const i64 first : offsets_of({with_ones(shape, op.axes), strides})) {
    std::map<i64, double> row;
    for (const i64 offset : along) {
      row.emplace_hint(row.end(), row.size(), elements[first + offset]);
    }
    result.push_back(reduce(op, row));
  }
  return result;
}

std::vector<Elements> run_graph(const ScheduleRequest& request,
                                const std::vector<Elements>& inputs) {
  std::vector<Elements> values = inputs;
  while (values.size() < request.shapes.size()) {
    values.push_back(run_node(request, static_cast<int>(values.size()), values));
  }
  std::vector<Elements> outputs;
  outputs.reserve(request.graph.outputs.size());
  for (const int id : request.graph.outputs) {
    outputs.push_back(values[id]);
  }
  return outputs;
}

void run_plain_stage(const Stage& stage, Memory& memory) {
  const i64 count = BufferLayout(stage.domain).size();
  std::vector<Elements> values;
  for (const Instruction& step : stage.program.instructions) {
    std::vector<Elements> arguments;
    arguments.reserve(step.arguments.size());
    for (const int id : step.arguments) {
      arguments.push_back(values[id]);
    }
    if (step.is_load()) {
      values.push_back(loaded(stage, stage.inputs[step.input()], memory));
    } else if (step.is_reduction()) {
      const BufferLayout kept(with_ones(stage.domain, stage.reduced_axes));
      values.push_back(picked(reduce(step.op.as<Reduce>(), stage.domain, arguments[0]),
                              kept.broadcast_to(stage.domain)));
    } else if (step.op.is<Gather>()) {
      // The arguments are the index, the fill, the first offset, the address, the stride and the
      // extent.
      const Buffer source = stage.inputs[stage.program[step.arguments[3]].input()].buffer;
      Elements& own = values.emplace_back(arguments[1]);
      for (i64 i = 0; i < count; ++i) {
        if (const double index = arguments[0][i]; index >= 0 && index < arguments[5][i]) {
          own[i] = memory.read(source, static_cast<i64>(arguments[2][i] + arguments[3][i] +
                                                        (index * arguments[4][i])));
        }
      }
    } else {
      values.push_back(computed_for_each(step.op, step.type, count, arguments));
    }
  }
  for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
    const StageOperand& output = stage.outputs[i];
    const Elements own = picked(values[stage.program.results[i].instruction],
                                {output.layout.shape(), BufferLayout::dense_strides(stage.domain)});
    auto next = own.begin();
    for (const i64 offset : offsets_of(output.layout)) {
      memory.write(output.buffer, offset, *next++);
    }
  }
}

}  // namespace test::interpreter
