// What a schedule may not do with an indexed input, which has no value where its index is out of
// range, or with a list, which has no one layout.
#include "fusion/schedule/partition.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/selectors.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {
namespace {

template <class Predicate>
bool any_operand(const Stage& stage, Predicate holds) {
  return std::ranges::any_of(stage.outputs, holds) || std::ranges::any_of(stage.inputs, holds);
}

std::string label_of(Buffer buffer) {
  return operand_label(buffer.owner == Buffer::Owner::output ? Use::output : Use::input,
                       buffer.index, -1);
}

void check_list(const Stage& stage, const StageOperand& operand, const View& whole) {
  if (stage.line >= 0) {
    refuse(fusion_name, "{} is a list, which no scan, segment or selection takes",
           label_of(operand.buffer));
  }
  if (!operand.has_layout() || stage.domain != whole.shape() ||
      operand.layout != BufferLayout(whole.shape())) {
    refuse(fusion_name,
           "{} is a list, which cannot be sliced, joined, reshaped or gathered from, nor flipped, "
           "rolled or padded",
           label_of(operand.buffer));
  }
}

void check_indexed(const ScheduleRequest& request, const Schedule& schedule, const Stage& stage,
                   const StageOperand& input) {
  if (stage.line >= 0 && input.has_layout()) {
    // A segment leaves out an element whose index is out of range, and so always has a result.
    const Node& line = request.graph.nodes[stage.line];
    if (line.op.as<Along>().kernel == LineKernel::segments && &input != &stage.inputs.back()) {
      return;
    }
    refuse(fusion_name, "{} is indexed, which {} cannot take; gather() has no such limit",
           label_of(input.buffer),
           line.op.as<Along>().kernel == LineKernel::segments ? "the offsets of segments"
                                                              : line.name());
  }
  if (!input.has_layout()) {
    refuse(fusion_name, "{} is indexed, so it cannot be gathered from, rolled or padded",
           label_of(input.buffer));
  }
  for (const StageOperand& output : stage.outputs) {
    if (output.buffer.owner == Buffer::Owner::temporary) {
      refuse(fusion_name,
             "{} is indexed, so one kernel must take it to the outputs, but {}; gather() has no "
             "such limit",
             label_of(input.buffer), schedule.temporaries[output.buffer.index].reason());
    }
  }
}

/// A bad index skips a whole byte, so the two elements in one must depend on the same indices.
void check_packed_outputs(const ScheduleRequest& request, const Stage& stage) {
  const std::vector<u64> sources = indexed_inputs_behind(stage);
  const auto has_indices_of = [&](int half, const StageOperand& input) {
    for (u64 rest = sources[half]; rest != 0; rest &= rest - 1) {
      const StageOperand& other = stage.inputs[std::countr_zero(rest)];
      if (other.buffer == input.buffer && other.selectors == input.selectors) {
        return true;
      }
    }
    return false;
  };
  for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
    const Buffer output = stage.outputs[i].buffer;
    const int byte = stage.program.results[i].instruction;
    if (output.owner != Buffer::Owner::output ||
        (request.packed_outputs >> output.index & 1) == 0) {
      continue;
    }
    for (u64 rest = sources[byte]; rest != 0; rest &= rest - 1) {
      const StageOperand& input = stage.inputs[std::countr_zero(rest)];
      if (!std::ranges::all_of(stage.program[byte].arguments,
                               [&](int half) { return has_indices_of(half, input); })) {
        refuse(fusion_name,
               "{} is indexed, so its index may not change within a byte of {}, which is packed; "
               "gather() has no such limit",
               label_of(input.buffer), label_of(output));
      }
    }
  }
}

}  // namespace

const Operand* given_for(const ScheduleRequest& request, const StageOperand& operand) {
  const bool is_memory =
      operand.kind == StageOperand::Kind::tensor || operand.kind == StageOperand::Kind::address;
  if (!is_memory || operand.buffer.owner == Buffer::Owner::temporary) {
    return nullptr;
  }
  return operand.buffer.owner == Buffer::Owner::output ? &request.outputs[operand.buffer.index]
                                                       : &request.inputs[operand.buffer.index];
}

bool has_list(const ScheduleRequest& request, const Stage& stage) {
  return any_operand(stage, [&](const StageOperand& operand) {
    const Operand* given = given_for(request, operand);
    return given != nullptr && role_of(*given) == Role::list;
  });
}

bool has_selected(const Stage& stage) {
  return any_operand(stage, [](const StageOperand& operand) { return !operand.selectors.empty(); });
}

bool selects_along_reduced_axes(const Stage& stage) {
  return any_operand(stage, [&](const StageOperand& operand) {
    return std::ranges::any_of(
        operand.selectors, [&](const BufferLayout& layout) { return stage.varies_in_row(layout); });
  });
}

std::vector<u64> indexed_inputs_behind(const Stage& stage) {
  const Program& program = stage.program;
  std::vector<u64> sources(program.size());
  for (int id = 0; id < program.size(); ++id) {
    const Instruction& step = program[id];
    if (step.is_load() && !stage.inputs[step.input()].selectors.empty()) {
      sources[id] = u64{1} << step.input();
    }
    for (const int argument : step.arguments) {
      sources[id] |= sources[argument];
    }
  }
  return sources;
}

bool outputs_follow_indexed_inputs(const Stage& stage) {
  const std::vector<u64> sources = indexed_inputs_behind(stage);
  const u64 all = std::reduce(sources.begin(), sources.end(), u64{0}, std::bit_or());
  return std::ranges::all_of(stage.program.result_ids(),
                             [&](int id) { return sources[id] == all; });
}

void check_operand_rules(const ScheduleRequest& request, const Schedule& schedule) {
  for (const Stage& stage : schedule.stages) {
    for (const auto* operands : {&stage.outputs, &stage.inputs}) {
      for (const StageOperand& operand : *operands) {
        const Operand* given = given_for(request, operand);
        if (given != nullptr && role_of(*given) == Role::list) {
          check_list(stage, operand, given->view());
        } else if (given != nullptr && operands == &stage.inputs && index_of(*given) != nullptr) {
          check_indexed(request, schedule, stage, operand);
        }
      }
    }
    if (request.packed_outputs != 0) {
      check_packed_outputs(request, stage);
    }
  }
}

}  // namespace weft::detail::fusion
