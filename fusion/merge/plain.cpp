#include "fusion/merge/plain.hpp"

#include <map>

#include "fusion/graph/shapes.hpp"
#include "fusion/merge/outputs.hpp"

namespace weft::detail::fusion {
namespace {

/// Makes a graph of its own for some pieces, in which each stored node is an input.
class Subgraph {
 public:
  Subgraph(const NestContext& context, std::span<const Piece> pieces)
      : context_(context), pieces_(pieces), inputs_(context.request.inputs) {
    // An input's id is its position, so there is room for the most that a call can have.
    for (int id = 0; id < max_operands; ++id) {
      id < inputs_.size() ? append(context.node(id), context.shapes[id]) : model({});
    }
    if (pieces.size() > max_operands || has_boxes(pieces)) {
      throw Unfit();
    }
    for (const Piece& piece : pieces) {
      graph_.outputs.push_back(piece.is_computed ? computed(piece.node) : copy(piece.node));
      outputs_.push_back(placeholder_for(piece.destination));
    }
  }

  PricedSchedule schedule() const {
    const std::vector<int> none_overwritten(inputs_.size(), -1);
    const ScheduleRequest& whole = context_.request;
    const ScheduleRequest request{graph_,
                                  shapes_,
                                  outputs_,
                                  inputs_,
                                  none_overwritten,
                                  whole.target,
                                  whole.batch_invariant,
                                  whole.forced};
    PricedSchedule result{make_schedule(request)};
    result.cost = cost_of(request, result.schedule);
    for (Stage& stage : result.schedule.stages) {
      for (auto* operands : {&stage.outputs, &stage.inputs}) {
        std::ranges::for_each(*operands, [&](StageOperand& operand) { relocate(operand); });
      }
    }
    return result;
  }

 private:
  static View placeholder_for(const Stored& memory) {
    return Internal::unpacked(
        {nullptr, memory.dtype, memory.layout.shape(), memory.layout.strides()});
  }

  int append(const Node& node, const Dims& shape) {
    graph_.nodes.push_back(node);
    shapes_.push_back(shape);
    return static_cast<int>(shapes_.size()) - 1;
  }

  int model(const Dims& shape) { return append({Constant{}, DType::i64, shape.size(), {}}, shape); }

  int input_for(int id, const Stored& memory) {
    const int position = inputs_.size();
    if (position == max_operands) {
      throw Unfit();
    }
    inputs_.push_back(placeholder_for(memory));
    added_inputs_.push_back(memory);
    graph_.nodes[position] = context_.node(id);
    graph_.nodes[position].op = Input{position};
    graph_.nodes[position].operands.clear();
    shapes_[position] = context_.shapes[id];
    return position;
  }

  int copy(int id) {
    if (id < context_.request.inputs.size()) {
      return id;
    }
    if (!copies_.contains(id)) {
      const int made =
          context_.stored.contains(id) ? input_for(id, context_.stored.at(id)) : computed(id);
      copies_[id] = made;
    }
    return copies_[id];
  }

  /// A gather takes only an input without a copy, so a view that it reads becomes an input too.
  /// Other readers keep the view, so that a kernel does not load one tensor as two.
  int source_of_gather(int id) {
    const std::optional<Stored> memory = context_.stored_view(id);
    if (!memory || context_.stored.contains(id)) {
      return copy(id);
    }
    if (!gathered_views_.contains(id)) {
      gathered_views_[id] = input_for(id, *memory);
    }
    return gathered_views_[id];
  }

  int computed(int id) {
    if (++nesting_ > most_nesting) {
      throw Unfit();
    }
    Node own = context_.node(id);
    for (int i = 0; i < std::ssize(own.operands); ++i) {
      const int operand = own.operands[i];
      if (own.values_read() == 0) {
        own.operands[i] = model(context_.shapes[operand]);
      } else {
        own.operands[i] = i == 0 && own.op.is<Gather>() ? source_of_gather(operand) : copy(operand);
      }
    }
    --nesting_;
    return append(own, context_.shapes[id]);
  }

  void relocate(StageOperand& operand) const {
    auto& [owner, index] = operand.buffer;
    const int given = context_.request.inputs.size();
    if (owner == Buffer::Owner::temporary) {
      index += static_cast<int>(context_.temporaries.size());
    } else if ((operand.kind == StageOperand::Kind::tensor ||
                operand.kind == StageOperand::Kind::address) &&
               (owner == Buffer::Owner::output || index >= given)) {
      const Stored& memory = owner == Buffer::Owner::output ? pieces_[index].destination
                                                            : added_inputs_[index - given];
      operand.buffer = memory.buffer;
      operand.layout = {operand.layout.shape(), operand.layout.strides(),
                        operand.layout.offset() + memory.layout.offset()};
    }
  }

  const NestContext& context_;
  std::span<const Piece> pieces_;
  Graph graph_;
  std::vector<Dims> shapes_;
  Outputs outputs_ = out();
  Inputs inputs_;
  std::vector<Stored> added_inputs_;
  std::map<int, int> copies_;
  std::map<int, int> gathered_views_;
  int nesting_ = 0;
};

}  // namespace

PricedSchedule plain_schedule(const NestContext& context, std::span<const Piece> pieces) {
  return Subgraph(context, pieces).schedule();
}

}  // namespace weft::detail::fusion
