#include "fusion/execution.hpp"

#include "core/support/text.hpp"
#include "core/traffic.hpp"

namespace weft::detail::fusion {
namespace {

/// Returns a text such as "*, sum in f64", with the widest type that its elements are computed in.
std::string title_of(const Program& program) {
  constexpr std::size_t most_names = 8;
  std::vector<std::string> names;
  std::optional<DType> widest;
  const auto width = [](DType type) { return std::pair(kind_of(type), size_of(type)); };
  for (const Instruction& step : program.instructions) {
    if (step.is_load() || step.level == Level::uniform || step.op.is(OpId::convert)) {
      continue;
    }
    widest = widest && width(*widest) > width(step.type) ? *widest : step.type;
    if (std::string name = step.op.name();
        std::ranges::count(names, name) == 0 && names.size() <= most_names) {
      names.push_back(names.size() < most_names ? std::move(name) : "...");
    }
  }
  return text_of("{} in {}", names.empty() ? "a copy" : joined(names, ", "),
                 widest.value_or(program[program.results[0].instruction].type));
}

std::string label_of_buffer(Buffer buffer) {
  constexpr std::array owners = {"output", "input", "temporary"};
  return text_of("{} {}", owners.at(static_cast<int>(buffer.owner)), buffer.index);
}

}  // namespace

Caption caption_of(const Execution& execution, int stage, const CheckedCall& call) {
  using Carries = StageOperand::Kind;
  const Stage& planned = execution.schedule().stages[stage];
  Execution::StageOperands bound;
  execution.bind(stage, call, nullptr, bound);
  const auto number_of = [](Buffer buffer) {
    return (3 * buffer.index) + static_cast<int>(buffer.owner);
  };

  Caption caption{title_of(planned.program), {}, 0, ""};
  if (planned.nest) {
    for (const auto* operands : {&planned.outputs, &planned.inputs}) {
      for (const StageOperand& operand : *operands) {
        caption.labels.push_back(label_of_buffer(operand.buffer));
      }
    }
    caption.bytes_moved = planned.nest->bytes_moved();
    return caption;
  }
  Traffic traffic;
  for (int i = 0; i < bound.outputs.size(); ++i) {
    caption.labels.push_back(label_of_buffer(planned.outputs[i].buffer));
    traffic.write(bound.outputs[i], number_of(planned.outputs[i].buffer));
  }
  for (int i = 0; i < bound.inputs.size(); ++i) {
    const StageOperand& input = planned.inputs[i];
    caption.labels.push_back(input.kind == Carries::tensor || input.kind == Carries::scalar
                                 ? label_of_buffer(input.buffer)
                                 : "");
    traffic.read(bound.inputs[i], number_of(input.buffer));
    if (input.kind == Carries::address) {
      const View source = execution.whole(input.buffer, call, nullptr);
      traffic.gather(source, input.number, number_of(input.buffer));
      caption.more_lines += text_of("  {}: {}, gathered, one element at a time\n",
                                    label_of_buffer(input.buffer), source.dtype());
    }
  }
  caption.bytes_moved = traffic.bytes();
  return caption;
}

}  // namespace weft::detail::fusion
