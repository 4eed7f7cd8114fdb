#include "fusion/schedule/partition.hpp"

#include <algorithm>

#include "core/support/errors.hpp"
#include "fusion/graph/extents.hpp"
#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {
namespace {

using Carries = StageOperand::Kind;

Level level_of(const Stage& stage, const StageOperand& operand) {
  if (!operand.has_layout()) {
    return Level::uniform;
  }
  const auto varies = [&](const BufferLayout& layout) { return stage.varies_in_row(layout); };
  return varies(operand.layout) || std::ranges::any_of(operand.selectors, varies) ? Level::element
                                                                                  : Level::kept;
}

StageOperand memory_of(const ScheduleRequest& request, const Partition& partition, int id,
                       bool is_temporary) {
  if (is_temporary) {
    return {Carries::tensor,
            {Buffer::Owner::temporary, partition.temporary_of[id]},
            BufferLayout(request.shapes[id])};
  }
  return whole_tensor({Buffer::Owner::input, id}, request.inputs[id]);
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
    if (use_.is_load || node_.op.is<Input>()) {
      const StageOperand memory = memory_of(request_, partition_, id_, use_.is_load);
      const bool is_tensor =
          use_.is_load || role_of(input(id_)) == Role::tensor || role_of(input(id_)) == Role::list;
      return is_tensor ? load_viewed(memory, node_.held_type())
                       : load_scalar(Carries::scalar, memory.buffer, 0, node_.held_type());
    }
    const Op& op = node_.op;
    if (op.is<Extent>()) {
      return load_number(shape(node_.operands[0])[op.as<Extent>().axis]);
    }
    if (op.is<IndexAlong>()) {
      return index_along(op.as<IndexAlong>().axis);
    }
    if (op.is<Random>()) {
      return draw(op.as<Random>());
    }
    if (op.is<Gather>()) {
      return gather(op.as<Gather>().axis, std::move(arguments));
    }
    if (can_share_divisor(request_.graph, node_) && is_shared(arguments[1], arguments[0])) {
      arguments.push_back(compute(Pointwise{OpId::reciprocal, DType::f32}, {arguments[1]}));
      return compute(Pointwise{OpId::quick_quotient, DType::f32}, std::move(arguments));
    }
    return op.is_view() ? arguments[0] : compute(op, std::move(arguments));
  }

 private:
  const Dims& shape(int id) const { return request_.shapes[id]; }
  const Operand& input(i64 position) const { return request_.inputs[static_cast<int>(position)]; }

  /// Whether a GPU's row kernel has one value of instruction `id` for a whole row of `other`.
  bool is_shared(int id, int other) const {
    const Program& program = stage_.program;
    return request_.target.vendor != Vendor::cpu && program[id].level != Level::element &&
           program[other].level == Level::element && program[id].phase + program[other].phase != 0;
  }

  int compute(const Op& op, std::vector<int> arguments) {
    return stage_.program.add(op, node_.held_type(), std::move(arguments), id_);
  }

  int load(const StageOperand& operand, DType type) {
    stage_.inputs.push_back(operand);
    return stage_.program.add_load(type, level_of(stage_, operand), id_);
  }

  int load_viewed(const StageOperand& whole, DType type) {
    const auto follow = [&](const BufferLayout& layout) {
      return partition_.follow(use_.chain, layout);
    };
    return load(whole.viewed(follow).value_or(whole), type);
  }
  int load_index(const BufferLayout& layout) {
    return load_viewed({Carries::index, {}, layout}, DType::i64);
  }
  int load_scalar(Carries kind, Buffer buffer, i64 number, DType type) {
    return load({kind, buffer, BufferLayout(Dims{}), number}, type);
  }
  int load_number(i64 number) { return load_scalar(Carries::number, {}, number, DType::i64); }

  int index_along(int axis) {
    Dims strides;
    for (int other = 0; other < node_.rank; ++other) {
      strides.push_back(other == axis ? 1 : 0);
    }
    return load_index(BufferLayout(shape(id_), strides));
  }

  int draw(const Random& op) {
    const Buffer generator{Buffer::Owner::input, op.generator};
    return compute(op, {load_scalar(Carries::word, generator, 0, DType::u64),
                        load_scalar(Carries::word, generator, 1, DType::u64),
                        load_index(random_indices(op.generator))});
  }

  /// Returns the elements' numbers in the whole value, or in what the generator is a shard of.
  BufferLayout random_indices(int generator) const {
    const View& shard = input(generator).view();
    const Dims& own = shape(id_);
    BufferLayout indices = BufferLayout(shard.rank() == 0 ? own : shard.shape());
    for (int along = 0; along < shard.rank(); ++along) {
      const i64 start = shard.strides()[along];
      if (shard.rank() != own.size() || start < 0 || start > shard.shape()[along] - own[along]) {
        refuse(fusion_name,
               "input {} is a shard at {} of {}, which does not hold a draw of shape {}", generator,
               to_text(shard.strides()), to_text(shard.shape()), to_text(own));
      }
      indices = indices.slice(along, start, start + own[along]);
    }
    return indices;
  }

  int gather(int axis, std::vector<int> arguments) {
    const int source = node_.operands[0];
    const int temporary = partition_.temporary_of[source];
    const StageOperand memory = memory_of(request_, partition_, source, temporary >= 0);
    const BufferLayout& layout = memory.layout;
    const DType stored = temporary >= 0 ? partition_.schedule.temporaries[temporary].dtype
                                        : input(source).view().dtype();
    const BufferLayout firsts =
        BufferLayout(with_ones(layout.shape(), 1 << axis), layout.strides());
    arguments.insert(
        arguments.end(),
        {load_index(firsts.broadcast_to(shape(id_))),
         load_scalar(Carries::address, memory.buffer, BufferLayout(shape(id_)).size(), DType::u64),
         load_number(layout.strides()[axis]), load_number(layout.shape()[axis])});
    return compute(Gather{0, stored}, std::move(arguments));
  }

  const ScheduleRequest& request_;
  Partition& partition_;
  int id_;
  const Node& node_;
  const NodeUse& use_;
  Stage& stage_;
};

/// Returns the instruction whose value is to be stored as `dtype`, where instruction `value` has
/// that of the graph's node `id`.
int ready_for_store(Program& program, const Graph& graph, int id, int value, DType dtype) {
  const std::optional<Pointwise> step = step_before_store(graph.nodes[id], dtype);
  return step ? program.add(*step, step->from, {value}, id) : value;
}

/// A reducer's finish takes the last inputs.
void put_scalars_last(Stage& stage) {
  std::vector<StageOperand> ordered;
  for (const bool with_layout : {true, false}) {
    for (Instruction& step : stage.program.instructions) {
      const bool is_load = step.is_load();
      if (is_load && (step.level != Level::uniform) == with_layout) {
        ordered.push_back(stage.inputs[step.input()]);
        step.op = Input{static_cast<int>(ordered.size()) - 1};
      }
    }
  }
  stage.inputs = std::move(ordered);
}

/// Adds the last inputs of a stage that works along lines, as Stage::line describes them.
void add_line_inputs(const ScheduleRequest& request, const Partition& partition, Stage& stage) {
  const Node& line = request.graph.nodes[stage.line];
  const Dims& elements = elements_shape(request, stage.line);
  Dims strides = BufferLayout(Dims{}).broadcast_to(elements).strides();
  strides[line.op.as<Along>().axis] = 1;
  stage.inputs.push_back({Carries::index, {}, BufferLayout(elements, strides)});
  const LineKernel kernel = line.op.as<Along>().kernel;
  if (kernel == LineKernel::sort) {
    stage.inputs.push_back(
        {Carries::number,
         {},
         BufferLayout(Dims{}),
         extent_value(request.graph, request.shapes, line.operands[1], line.name())});
  } else if (kernel == LineKernel::segments) {
    const int offsets = line.operands[1];
    stage.inputs.push_back(
        memory_of(request, partition, offsets, partition.temporary_of[offsets] >= 0));
  }
}

}  // namespace

std::optional<Pointwise> step_before_store(const Node& node, DType dtype) {
  if (node.dtype == DType::e5m2 && dtype == DType::e5m2) {
    return Pointwise{OpId::recast, dtype};
  }
  return node.is_below_one && could_round_to_one(node.held_type(), dtype)
             ? std::optional(Pointwise{OpId::identity, dtype, node.held_type(), true})
             : std::nullopt;
}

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
      // Terms of a sum are not stored, and so must not be rounded for that.
      const int value = instructions[id][use];
      stage.program.results.push_back(
          {partition.is_added_at_indices(stage.outputs[i])
               ? value
               : ready_for_store(stage.program, request.graph, id, value, stored),
           stage.outputs[i].layout.shape() == kept});
    }
    const auto has_layout = [](const StageOperand& input) { return input.has_layout(); };
    if (stage.has_reductions && std::ranges::none_of(stage.inputs, has_layout)) {
      // A reduction takes its shape from its inputs.
      stage.inputs.push_back({Carries::index, {}, BufferLayout(stage.domain)});
      stage.program.add_load(DType::i64, Level::kept, 0);
    }
    put_scalars_last(stage);
    // Its work along lines may have been cut in this partition.
    stage.line = stage.program.phases() == 0 ? -1 : stage.line;
    if (stage.line >= 0) {
      add_line_inputs(request, partition, stage);
    }
  }
}

}  // namespace weft::detail::fusion
