#include "fusion/schedule/lower.hpp"

#include <algorithm>

#include "core/dtype_names.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {
namespace {

using Form = StageOperand::Form;

Level level_of(const Stage& stage, const StageOperand& operand) {
  if (!operand.has_layout()) {
    return Level::uniform;
  }
  const auto varies = [&](const View& layout) { return stage.varies_in_row(layout); };
  return varies(operand.layout) || std::ranges::any_of(operand.selectors, varies) ? Level::element
                                                                                  : Level::kept;
}

/// One use of one node.
class UseLowering {
 public:
  UseLowering(const ScheduleRequest& request, Partition& partition, int id, const NodeUse& use)
      : request_(request),
        partition_(partition),
        id_(id),
        node_(request.graph.nodes[id]),
        use_(use),
        stage_(partition.schedule.stages[use.stage]) {}

  /// `arguments` are the instructions of the operands that it reads. Returns its own.
  int lower(std::vector<int> arguments) {
    if (use_.is_load || node_.op == Op::input) {
      const StageOperand memory = memory_of(id_, use_.is_load);
      const bool is_tensor =
          use_.is_load || role_of(input(id_)) == Role::tensor || role_of(input(id_)) == Role::list;
      return is_tensor ? load_viewed(memory, node_.held_type())
                       : load_scalar(Form::scalar, memory.buffer, 0, node_.held_type());
    }
    switch (node_.op) {
      case Op::pointwise:
        return compute(node_.code, std::move(arguments));
      case Op::extent:
        return load_number(shape(node_.operands[0])[axis()]);
      case Op::index:
        return index_along();
      case Op::random:
        return draw();
      case Op::gather:
        return gather(std::move(arguments));
      case Op::reduce:
        return reduce(std::move(arguments));
      default:
        return arguments[0];
    }
  }

 private:
  const Dims& shape(int id) const { return request_.shapes[id]; }
  const Operand& input(i64 position) const { return request_.inputs[static_cast<int>(position)]; }
  int axis() const { return static_cast<int>(node_.numbers[0]); }

  StageOperand memory_of(int id, bool is_temporary) const {
    if (is_temporary) {
      return {Form::tensor,
              {Buffer::Owner::temporary, partition_.temporary_of[id]},
              layout_of(shape(id))};
    }
    return whole_tensor({Buffer::Owner::input, id}, input(id));
  }

  int compute(std::string code, std::vector<int> arguments) {
    const int id = stage_.program.add(Instruction::Action::compute, node_.held_type(),
                                      std::move(code), std::move(arguments), id_);
    stage_.program.instructions[id].is_long = node_.is_long;
    return id;
  }

  int reduce(std::vector<int> arguments) {
    const int id = stage_.program.add(Instruction::Action::reduce, node_.held_type(), node_.code,
                                      std::move(arguments), id_);
    stage_.program.instructions[id].total_bytes = static_cast<int>(node_.numbers[2]);
    return id;
  }

  int load(const StageOperand& operand, DType type) {
    Program& program = stage_.program;
    stage_.inputs.push_back(operand);
    program.instructions.push_back({Instruction::Action::load,
                                    type,
                                    level_of(stage_, operand),
                                    0,
                                    program.inputs++,
                                    "",
                                    {},
                                    id_});
    return program.size() - 1;
  }

  int load_viewed(const StageOperand& whole, DType type) {
    const auto follow = [&](const View& layout) { return partition_.follow(use_.chain, layout); };
    return load(whole.viewed(follow).value_or(whole), type);
  }
  int load_index(const View& layout) { return load_viewed({Form::index, {}, layout}, DType::i64); }
  int load_scalar(Form form, Buffer buffer, i64 number, DType type) {
    return load({form, buffer, layout_of({}), number}, type);
  }
  int load_number(i64 number) { return load_scalar(Form::number, {}, number, DType::i64); }

  int index_along() {
    Dims strides;
    for (int other = 0; other < node_.rank; ++other) {
      strides.push_back(other == axis() ? 1 : 0);
    }
    return load_index(layout_of(shape(id_), strides));
  }

  int draw() {
    const Buffer generator{Buffer::Owner::input, axis()};
    const bool is_in_memory = role_of(input(generator.index)) == Role::generator_in_memory;
    return compute(
        text_of("weft::detail::philox_word{}($0, $1 + {}, $2{})", is_in_memory ? "_from" : "",
                node_.numbers[1], node_.numbers[2] == 0 ? "" : " | 1ULL << 63"),
        {load_scalar(Form::word, generator, 0, DType::u64),
         load_scalar(Form::word, generator, 1, DType::u64),
         load_index(random_indices(input(generator.index).view()))});
  }

  /// Those of the whole value, or of its place in what the generator is a shard of.
  View random_indices(const View& shard) const {
    const Dims& own = shape(id_);
    View indices = layout_of(shard.rank() == 0 ? own : shard.shape());
    for (int along = 0; along < shard.rank(); ++along) {
      const i64 start = shard.strides()[along];
      if (shard.rank() != own.size() || start < 0 || start > shard.shape()[along] - own[along]) {
        refuse(fusion_name,
               "input {} is a shard at {} of {}, which does not hold a draw of shape {}", axis(),
               to_text(shard.strides()), to_text(shard.shape()), to_text(own));
      }
      indices = indices.slice(along, start, start + own[along]);
    }
    return indices;
  }

  int gather(std::vector<int> arguments) {
    const int source = node_.operands[0];
    const int temporary = partition_.temporary_of[source];
    const StageOperand memory = memory_of(source, temporary >= 0);
    const View& layout = memory.layout;
    const DType stored = temporary >= 0 ? partition_.schedule.temporaries[temporary].dtype
                                        : input(source).view().dtype();
    const View firsts = layout_of(with_ones(layout.shape(), 1 << axis()), layout.strides());
    arguments.insert(arguments.end(),
                     {load_index(firsts.broadcast_to(shape(id_))),
                      load_scalar(Form::address, memory.buffer, 0, DType::u64),
                      load_number(layout.strides()[axis()]), load_number(layout.shape()[axis()])});
    return compute(text_of("weft::detail::gather<{}>($0, $1, $2, $3, $4, $5)", cpp_name_of(stored)),
                   std::move(arguments));
  }

  const ScheduleRequest& request_;
  Partition& partition_;
  int id_;
  const Node& node_;
  const NodeUse& use_;
  Stage& stage_;
};

/// The instruction whose value is to be stored as `dtype`, where instruction `value` has that of
/// the graph's node `id`. A store alone would saturate an e5m2 infinity, and round a uniform number
/// to 1.
int ready_for_store(Program& program, const Graph& graph, int id, int value, DType dtype) {
  const Node& node = graph.nodes[id];
  const auto compute = [&](DType type, std::string code) {
    return program.add(Instruction::Action::compute, type, std::move(code), {value}, id);
  };
  if (node.dtype == DType::e5m2 && dtype == DType::e5m2) {
    return compute(dtype, "weft::detail::round_held<weft::e5m2>($0)");
  }
  const std::string bounded =
      node.is_below_one ? code_to_stay_below_one(node.held_type(), dtype) : "";
  return bounded.empty() ? value : compute(node.held_type(), bounded);
}

/// A reducer's finish takes the last inputs.
void put_scalars_last(Stage& stage) {
  std::vector<StageOperand> ordered;
  for (const bool with_layout : {true, false}) {
    for (Instruction& step : stage.program.instructions) {
      const bool is_load = step.action == Instruction::Action::load;
      if (is_load && (step.level != Level::uniform) == with_layout) {
        ordered.push_back(stage.inputs[step.input]);
        step.input = static_cast<int>(ordered.size()) - 1;
      }
    }
  }
  stage.inputs = std::move(ordered);
}

}  // namespace

void lower(const ScheduleRequest& request, Partition& partition) {
  std::vector<std::vector<int>> instructions(partition.uses.size());
  for (int id = 0; id < std::ssize(partition.uses); ++id) {
    for (const NodeUse& use : partition.uses[id]) {
      std::vector<int> arguments;
      for (std::size_t i = 0; i < use.operand_uses.size(); ++i) {
        if (use.operand_uses[i] >= 0) {
          arguments.push_back(
              instructions[request.graph.nodes[id].operands[i]][use.operand_uses[i]]);
        }
      }
      instructions[id].push_back(UseLowering(request, partition, id, use).lower(arguments));
    }
  }
  for (std::size_t index = 0; index < partition.roots.size(); ++index) {
    Stage& stage = partition.schedule.stages[index];
    const Dims kept = with_ones(stage.domain, stage.reduced_axes);
    for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
      const auto [id, use] = partition.roots[index][i];
      const auto [owner, position] = stage.outputs[i].buffer;
      const DType stored = owner == Buffer::Owner::output
                               ? request.outputs[position].view().dtype()
                               : partition.schedule.temporaries[position].dtype;
      stage.program.results.push_back(
          {ready_for_store(stage.program, request.graph, id, instructions[id][use], stored),
           stage.outputs[i].layout.shape() == kept});
    }
    const auto has_layout = [](const StageOperand& input) { return input.has_layout(); };
    if (stage.has_reductions && std::ranges::none_of(stage.inputs, has_layout)) {
      // A reduction takes its shape from its inputs.
      stage.inputs.push_back({Form::index, {}, layout_of(stage.domain)});
      stage.program.instructions.push_back({Instruction::Action::load,
                                            DType::i64,
                                            Level::kept,
                                            0,
                                            stage.program.inputs++,
                                            "",
                                            {},
                                            0});
    }
    put_scalars_last(stage);
  }
}

}  // namespace weft::detail::fusion
