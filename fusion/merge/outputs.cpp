#include "fusion/merge/outputs.hpp"

#include <algorithm>

#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {
namespace {

constexpr std::size_t most_parts = 16;
/// An output is small if the largest input has at least so many times its elements. The divisions
/// that find its places then cost little.
constexpr i64 small_output = 4;

/// Returns how far a gather moves its source along its axis, if it does nothing else, as in a pad.
std::optional<i64> shift_of_gather(const NestContext& context, int id) {
  constexpr int most_index_scalars = 64;
  const Node& node = context.node(id);
  const int axis = node.op.as<Gather>().axis;
  const Dims& indices = context.shapes[node.operands[1]];
  if (with_ones(context.shapes[node.operands[0]], 1 << axis) !=
          with_ones(context.shapes[id], 1 << axis) ||
      BufferLayout(indices).size() != indices[axis]) {
    return std::nullopt;
  }
  ScalarProgram program(context, most_index_scalars);
  program.folder = [](int /*reduction*/, const Position& /*kept*/) -> Fold { throw Unfit(); };
  Position at(indices.size());
  at[axis] = program.algebra.variable(0, indices[axis]);
  const Scalar& index = program.scalars[program.evaluate(node.operands[1], at)];
  const Affine shift = at[axis] - index.index;
  return index.kind == Scalar::Kind::position && shift.is_constant() ? std::optional(shift.constant)
                                                                     : std::nullopt;
}

/// Finds the pieces that make up one piece, a step further back.
class Undoing {
 public:
  Undoing(NestContext& context, const Piece& piece, bool may_box)
      : context_(context), piece_(piece), node_(context.node(piece.node)) {
    const BufferLayout& layout = piece.destination.layout;
    if (node_.op.is<Concatenate>() && node_.operands.size() <= most_parts) {
      const int axis = node_.op.as<Concatenate>().axis;
      i64 end = 0;
      for (const int part : node_.operands) {
        add_slice(part, axis, std::exchange(end, end + context.shapes[part][axis]));
      }
    } else if (node_.op.is<Permute>() && !piece.box) {
      add(node_.operands[0]).destination.layout = layout.permute(node_.op.as<Permute>().inverse());
    } else if (node_.op.is<Reshape, Squeeze>()) {
      undo_reshape(may_box);
    } else if (node_.op.is_cast() && node_.dtype == piece.destination.dtype) {
      add(node_.operands[0]);
    } else if (node_.op.is<Gather>() && may_box) {
      undo_pad();
    }
  }

  /// Returns none if the piece must be stored as it is.
  std::vector<Piece> parts() const {
    // What a store needs is decided by the node that is stored, so the parts must need the same.
    const auto step_of = [&](int id) {
      return step_before_store(context_.node(id), piece_.destination.dtype);
    };
    const auto is_alike = [&](const Piece& part) {
      return step_of(part.node) == step_of(piece_.node) &&
             (!node_.op.is_cast() ||
              (node_.dtype != DType::e5m2 && !context_.node(part.node).is_below_one));
    };
    return std::ranges::all_of(parts_, is_alike) ? parts_ : std::vector<Piece>();
  }

 private:
  Piece& add(int operand) {
    Piece& part = parts_.emplace_back(piece_);
    part.node = operand;
    return part;
  }

  void add_slice(int operand, int axis, i64 start) {
    if (context_.elements(operand) == 0) {
      return;
    }
    const Dims& shape = context_.shapes[operand];
    Piece& part = add(operand);
    if (part.box) {
      part.box->shape = shape;
      part.box->origin[axis] += start;
    } else {
      part.destination.layout = part.destination.layout.slice(axis, start, start + shape[axis]);
    }
  }

  void undo_reshape(bool may_box) {
    const Dims& shape = context_.shapes[node_.operands[0]];
    if (const auto layout =
            piece_.box ? std::nullopt : try_reshape(piece_.destination.layout, shape)) {
      add(node_.operands[0]).destination.layout = *layout;
    } else if (may_box && !piece_.box) {
      add(node_.operands[0]).box = {shape, BufferLayout(Dims{}).broadcast_to(shape).strides(),
                                    shape};
    }
  }

  void undo_pad() {
    const int axis = node_.op.as<Gather>().axis;
    const std::optional<i64> before = shift_of_gather(context_, piece_.node);
    const i64 length = context_.shapes[node_.operands[0]][axis];
    const i64 whole = piece_.shape()[axis];
    if (!before || *before < 0 || *before + length > whole) {
      return;
    }
    const auto add_fill = [&](i64 start, i64 stop) {
      Dims shape = piece_.shape();
      shape[axis] = stop - start;
      add_slice(context_.add({Broadcast{}, node_.dtype, node_.rank, {node_.operands[2]}}, shape),
                axis, start);
    };
    add_fill(0, *before);
    add_slice(node_.operands[0], axis, *before);
    add_fill(*before + length, whole);
  }

  NestContext& context_;
  const Piece& piece_;
  /// This is a copy, since nodes may be added.
  Node node_;
  std::vector<Piece> parts_;
};

/// Outputs of up to `most_boxed` elements may be put in boxes.
std::vector<Piece> undone_outputs(NestContext& context, i64 most_boxed) {
  std::vector<Piece> waiting;
  const Outputs& outputs = context.request.outputs;
  for (int i = outputs.size() - 1; i >= 0; --i) {
    if (const View& view = outputs[i].view();
        role_of(outputs[i]) != Role::absent && view.size() != 0) {
      waiting.push_back({context.graph.outputs[i],
                         Stored::whole({Buffer::Owner::output, i}, view.dtype(),
                                       {view.shape(), view.strides()}, Internal::address(view))});
    }
  }
  std::vector<Piece> pieces;
  while (!waiting.empty()) {
    const Piece piece = waiting.back();
    waiting.pop_back();
    const bool may_box = outputs[piece.destination.buffer.index].view().size() <= most_boxed;
    const std::vector<Piece> parts = Undoing(context, piece, may_box).parts();
    if (parts.empty() ||
        (parts.size() > 1 && pieces.size() + waiting.size() + parts.size() > max_operands)) {
      pieces.push_back(piece);
    } else {
      waiting.insert(waiting.end(), parts.rbegin(), parts.rend());
    }
  }
  return pieces;
}

}  // namespace

std::vector<Piece> pieces_of_outputs(NestContext& context) {
  return undone_outputs(context, 0);
}

std::vector<Piece> pieces_in_boxes(NestContext& context) {
  // Padding can make the scales of a few rows outnumber their elements.
  i64 most_boxed = i64{1} << 20;
  for (const Operand& input : context.request.inputs) {
    most_boxed = std::max(most_boxed, input.view().size() / small_output);
  }
  const auto is_reduction = [](const Node& node) { return node.op.is<Reduce>(); };
  if (context.request.outputs.size() < 2 ||
      std::ranges::none_of(context.graph.nodes, is_reduction)) {
    throw Unfit();
  }
  const std::vector<Piece> pieces = undone_outputs(context, most_boxed);
  // With no pad, a piece lines up by its steps as it is.
  if (pieces.size() == pieces_of_outputs(context).size()) {
    throw Unfit();
  }
  return pieces;
}

bool has_boxes(std::span<const Piece> pieces) {
  return std::ranges::any_of(pieces, [](const Piece& piece) { return piece.box.has_value(); });
}

}  // namespace weft::detail::fusion
