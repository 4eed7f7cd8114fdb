#include "fusion/schedule/program.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/support/text.hpp"

namespace weft::detail::fusion {

int Program::add(Op op, DType type, std::vector<int> arguments, int node) {
  Level level = Level::uniform;
  int phase = 0;
  for (const int id : arguments) {
    level = std::max(level, instructions[id].level);
    phase = std::max(phase, instructions[id].phase);
  }
  if (op.is<Reduce, Along>()) {
    level = Level::kept;
    ++phase;
  }
  instructions.push_back({std::move(op), type, level, phase, std::move(arguments), node});
  return size() - 1;
}

int Program::add_load(DType type, Level level, int node) {
  instructions.push_back({Input{inputs++}, type, level, 0, {}, node});
  return size() - 1;
}

int Program::phases() const {
  return std::ranges::max_element(instructions, {}, &Instruction::phase)->phase;
}

std::vector<bool> Program::needed_for(const std::vector<int>& roots) const {
  std::vector<bool> needed(instructions.size());
  for (const int id : roots) {
    needed[id] = true;
  }
  for (int id = size() - 1; id >= 0; --id) {
    if (needed[id] && instructions[id].is_computed()) {
      for (const int argument : instructions[id].arguments) {
        needed[argument] = true;
      }
    }
  }
  return needed;
}

std::vector<int> Program::result_ids() const {
  std::vector<int> ids(results.size());
  std::ranges::transform(results, ids.begin(), &Result::instruction);
  return ids;
}

std::vector<int> Program::reductions(int phase) const {
  std::vector<int> ids;
  for (int id = 0; id < size(); ++id) {
    if (instructions[id].is_reduction() && instructions[id].phase == phase) {
      ids.push_back(id);
    }
  }
  return ids;
}

void centre_variances(Program& program) {
  const auto mean_beside = [&](const Instruction& variance) {
    return std::ranges::find_if(program.instructions,
                                [&](const Instruction& step) {
                                  return step.is_reduction() &&
                                         step.arguments == variance.arguments &&
                                         step.op.as<Reduce>().reducer->name == "mean";
                                }) -
           program.instructions.begin();
  };
  Program result;
  std::vector<int> places(program.size(), -1);
  const auto copy = [&](i64 id) {
    Instruction step = program.instructions[id];
    std::ranges::transform(step.arguments, step.arguments.begin(),
                           [&](int argument) { return places[argument]; });
    if (places[id] < 0 && step.is_load()) {
      places[id] = result.size();
      result.instructions.push_back(step);
    }
    return places[id] = places[id] < 0 ? result.add(step.op, step.type, step.arguments, step.node)
                                       : places[id];
  };
  for (int id = 0; id < program.size(); ++id) {
    const Instruction& step = program[id];
    const bool is_variance = step.has_costly_total() && step.op.as<Reduce>().correction &&
                             kind_of(step.op.as<Reduce>().parameter) == Kind::floating;
    if (!is_variance || mean_beside(step) == program.size()) {
      copy(id);
      continue;
    }
    const int distance =
        result.add(Pointwise{OpId::subtract, step.type}, step.type,
                   {places[step.arguments[0]], copy(mean_beside(step))}, step.node);
    Reduce centred = step.op.as<Reduce>();
    centred.reducer = &BuiltInReducer::centred_variance;
    places[id] = result.add(centred, step.type, {distance}, step.node);
  }
  for (Program::Result& own : program.results) {
    own.instruction = places[own.instruction];
  }
  program.instructions = std::move(result.instructions);
}

std::string print(const Program& program) {
  constexpr std::array levels = {"uniform", "kept", "element"};
  std::string text;
  for (int id = 0; id < program.size(); ++id) {
    const Instruction& step = program[id];
    text += text_of("v{}: {} {} = ", id, levels.at(static_cast<int>(step.level)), step.type);
    text += print(step.op, step.type);
    text += step.arguments.empty() ? "\n" : text_of(" of v{}\n", joined(step.arguments, ", v"));
  }
  for (const Program::Result& result : program.results) {
    text += text_of("store v{}{}\n", result.instruction, result.is_kept ? ", kept" : "");
  }
  return text;
}

void verify(const Program& program) {
  const auto require = [&](bool holds, int id, std::string_view rule) {
    if (!holds) {
      throw std::logic_error(
          text_of("weft has a fault: v{} breaks the rule that {}\n{}", id, rule, print(program)));
    }
  };
  for (int id = 0; id < program.size(); ++id) {
    const Instruction& step = program[id];
    require(step.type == compute_dtype(step.type) || step.type == DType::e5m2, id,
            "values have compute types, but for e5m2 on its way to a store");
    require(step.input() < program.inputs, id, "a load names an input");
    require(!step.is_reduction() || step.arguments.size() == 1, id, "a reduction has one argument");
    for (const int argument : step.arguments) {
      require(argument >= 0 && argument < id, id, "arguments come first");
      require(step.is_reduction()
                  ? program[argument].phase < step.phase
                  : program[argument].phase <= step.phase && program[argument].level <= step.level,
              id, "a value is no earlier and no more uniform than its arguments");
    }
  }
  for (const Program::Result& result : program.results) {
    require(!result.is_kept || program[result.instruction].level != Level::element,
            result.instruction, "a kept output does not vary along the reduced axes");
  }
}

}  // namespace weft::detail::fusion
