#include "fusion/nest/scalars.hpp"

#include "core/promotion.hpp"
#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {
namespace {

Position broadcast_from(const Position& at, const Dims& shape) {
  Position own(at.end() - shape.size(), at.end());
  for (int axis = 0; axis < shape.size(); ++axis) {
    own[axis] = shape[axis] == 1 ? 0 : own[axis];
  }
  return own;
}

void wait_for(Scalar& scalar, const Scalar& needed) {
  scalar.depth = std::max(scalar.depth, needed.depth);
  scalar.round = std::max(scalar.round, needed.round);
}

}  // namespace

Affine ScalarProgram::flatten(const Position& at, const Dims& shape) const {
  return offset_of(at, BufferLayout(shape));
}

Position ScalarProgram::unflatten(Affine flat, const Dims& shape) {
  Position at(shape.size());
  const auto outermost =
      std::ranges::find_if(shape, [](i64 extent) { return extent != 1; }) - shape.begin();
  for (int axis = shape.size() - 1; axis >= outermost; --axis) {
    at[axis] = axis == outermost ? flat : algebra.remainder(flat, shape[axis]);
    flat = axis == outermost ? 0 : algebra.quotient(flat, shape[axis]);
  }
  return at;
}

Affine ScalarProgram::offset_of(const Position& at, const BufferLayout& layout) const {
  Affine offset = layout.offset();
  for (int axis = 0; axis < layout.rank(); ++axis) {
    offset = offset + (at[axis] * (layout.shape()[axis] == 1 ? 0 : layout.strides()[axis]));
  }
  return algebra.recombine(offset);
}

Position ScalarProgram::within_reduction(int reduction, const Position& kept, const Affine& place) {
  const Node& node = context.graph.nodes[reduction];
  Position at = unflatten(
      place, with_ones(context.shapes[node.operands[0]], ~i64{node.op.as<Reduce>().axes}));
  std::ranges::transform(at, kept, at.begin(), std::plus());
  return at;
}

int ScalarProgram::add(Scalar scalar) {
  const auto [found, is_new] = known_.try_emplace(
      {scalar.kind, scalar.arguments, scalar.number, scalar.type, scalar.index, scalar.op},
      scalars.size());
  if (!is_new) {
    return found->second;
  }
  if (std::ssize(scalars) > most_scalars_) {
    throw Unfit();
  }
  scalar.variables |= algebra.variables_of(scalar.index);
  // A position that was read makes a load wait for that read.
  for (std::vector<Term> waiting = scalar.index.terms; !waiting.empty();) {
    const Atom& atom = algebra[waiting.back().atom];
    waiting.pop_back();
    if (atom.kind == Atom::Kind::value) {
      wait_for(scalar, scalars[atom.number]);
    } else if ((atom.variables & read_position_bit) != 0) {
      for (const Affine* own : {&atom.a, &atom.b}) {
        waiting.insert(waiting.end(), own->terms.begin(), own->terms.end());
      }
    }
  }
  scalar.depth += scalar.kind == Scalar::Kind::load ? 1 : 0;
  scalar.round += scalar.kind == Scalar::Kind::fold ? 1 : 0;
  for (const int id : scalar.arguments) {
    scalar.variables |= scalars[id].variables;
    wait_for(scalar, scalars[id]);
    scalar.index = scalar.index.is_constant() ? scalars[id].index : scalar.index;
  }
  scalars.push_back(std::move(scalar));
  return found->second;
}

int ScalarProgram::add_computed(const Op& op, DType type, std::vector<int> arguments) {
  return add({Scalar::Kind::computed, type, 0, 0, std::move(arguments), op});
}

int ScalarProgram::choose(const Affine& test, int if_negative, int otherwise) {
  const Range range = algebra.range_of(test);
  if (range.highest < 0 || range.lowest >= 0) {
    return range.highest < 0 ? if_negative : otherwise;
  }
  const DType type = scalars[otherwise].type;
  return add_computed(
      Pointwise{OpId::where, type}, type,
      {add({Scalar::Kind::negative, DType::boolean, 0, sign_of(test)}), if_negative, otherwise});
}

std::pair<int, Position> ScalarProgram::through_views(int node, Position at) {
  for (; context.graph.nodes[node].op.is_view() && !context.stored.contains(node);
       node = context.graph.nodes[node].operands[0]) {
    at = under_view(node, at);
  }
  return {node, at};
}

Position ScalarProgram::under_view(int view, const Position& at) {
  const Op& op = context.graph.nodes[view].op;
  const Dims& from = context.shapes[context.graph.nodes[view].operands[0]];
  const Dims& to = context.shapes[view];
  Position own = at;
  if (op.is<Broadcast>()) {
    return broadcast_from(at, from);
  }
  if (op.is<Permute>()) {
    for (int axis = 0; axis < to.size(); ++axis) {
      own[op.as<Permute>().axes[axis]] = at[axis];
    }
  } else if (op.is<Slice, Split>()) {
    const auto [axis, first, step] = steps_of(context.graph, context.shapes, view);
    own[axis] = (at[axis] * step) + first;
  } else {
    own = reshaped(at, to, from);
  }
  return own;
}

/// Each run of axes that has the same elements in both shapes is taken by itself, so that an axis
/// which a reshape leaves alone needs no division.
Position ScalarProgram::reshaped(const Position& at, const Dims& from, const Dims& to) {
  Position result;
  for (int next = 0; std::ssize(result) < to.size();) {
    Dims run = {to[static_cast<int>(result.size())]};
    Affine flat;
    for (i64 given = 1, wanted = run[0]; given != wanted;) {
      if (given < wanted) {
        flat = (flat * from[next]) + at[next];
        given *= from[next++];
      } else {
        run.push_back(to[static_cast<int>(result.size()) + run.size()]);
        wanted *= run[run.size() - 1];
      }
    }
    std::ranges::move(unflatten(algebra.recombine(flat), run), std::back_inserter(result));
  }
  return result;
}

int ScalarProgram::evaluate(int node, const Position& at) {
  const auto [source, own] = through_views(node, at);
  const auto found = context.stored.find(source);
  if (found == context.stored.end()) {
    return compute(source, own);
  }
  return add({Scalar::Kind::load, context.graph.nodes[source].held_type(), source,
              offset_of(own, found->second.layout)});
}

bool ScalarProgram::is_overworked(int node) const {
  const Op& op = context.node(node).op;
  const bool only_moves = op.is<Gather, Concatenate>() || op.is_cast() || op.is(OpId::convert);
  return evaluations.at(node) > (only_moves ? 4 * most_evaluations : most_evaluations);
}

int ScalarProgram::compute(int node, const Position& at) {
  if (const auto known = evaluated_.find({node, at}); known != evaluated_.end()) {
    return known->second;
  }
  const Node& own = context.graph.nodes[node];
  const Op& op = own.op;
  if (++nesting_ > most_nesting || --context.effort_left < 0 || context.elements(node) == 0) {
    throw Unfit();
  }
  int result = 0;
  evaluations[node] += own.values_read() != 0 ? 1 : 0;
  if (is_overworked(node)) {
    result = add({Scalar::Kind::argument, own.held_type()});
  } else if (op.is<Input>()) {
    result = add({Scalar::Kind::argument, own.held_type(), node});
  } else if (op.is<Extent>()) {
    result = add_position(context.shapes[own.operands[0]][op.as<Extent>().axis], DType::i64);
  } else if (op.is<IndexAlong>()) {
    result = add_position(at[op.as<IndexAlong>().axis], DType::i64);
  } else if (op.is<Reduce>()) {
    Fold fold = folder(node, at);
    Scalar total{Scalar::Kind::fold,
                 own.held_type(),
                 std::ssize(folds),
                 flatten(at, context.shapes[node]),
                 {},
                 op};
    for (const Fold::Batch& batch : fold.batches) {
      wait_for(total, scalars[batch.values[0]]);
    }
    folds.push_back(std::move(fold));
    result = add(std::move(total));
  } else if (op.is_view()) {
    result = evaluate(own.operands[0], under_view(node, at));
  } else if (op.is<Concatenate, Gather>()) {
    result = op.is<Gather>() ? gathered(node, at) : joined(node, at);
  } else {
    result = op.is<Random>() ? drawn(node, at) : elementwise(node, at);
  }
  --nesting_;
  evaluated_.emplace(std::pair(node, at), result);
  return result;
}

int ScalarProgram::elementwise(int node, const Position& at) {
  const Node& own = context.graph.nodes[node];
  std::vector<int> arguments;
  arguments.reserve(own.operands.size());
  for (const int operand : own.operands) {
    arguments.push_back(evaluate(operand, broadcast_from(at, context.shapes[operand])));
  }
  if (kind_of(own.dtype) == Kind::integer) {
    if (const std::optional<Affine> index = position_arithmetic(own.op, arguments)) {
      const Range range = algebra.range_of(*index);
      if (std::max(-range.lowest, range.highest) <= Algebra::reach &&
          !misfit(range.lowest, own.dtype) && !misfit(range.highest, own.dtype)) {
        return add_position(*index, own.dtype);
      }
    }
  }
  const int result = add_computed(own.op, own.held_type(), arguments);
  if (can_share_divisor(context.graph, own)) {
    divisions[{node, arguments[1]}].insert(result);
  }
  return result;
}

std::optional<Affine> ScalarProgram::as_position(int scalar) const {
  const Scalar& own = scalars[scalar];
  if (own.kind == Scalar::Kind::position) {
    return own.index;
  }
  // The trace has checked that a constant fits the type that it is converted to.
  const Scalar& number = own.op.is(OpId::convert) ? scalars[own.arguments[0]] : own;
  if (!number.op.is<Constant>() || number.type != DType::i64 ||
      kind_of(own.type) != Kind::integer) {
    return std::nullopt;
  }
  const auto value = static_cast<i64>(number.op.as<Constant>().bits[0]);
  return value >= -Algebra::reach && value <= Algebra::reach && !misfit(value, own.type)
             ? std::optional<Affine>(value)
             : std::nullopt;
}

/// Keeps arithmetic on positions exact, so that a gather along them is as good as a view.
std::optional<Affine> ScalarProgram::position_arithmetic(const Op& op,
                                                         const std::vector<int>& arguments) {
  std::vector<Affine> x;
  for (const int id : arguments) {
    if (const std::optional<Affine> index = as_position(id)) {
      x.push_back(*index);
    }
  }
  const auto is_position = [&](int id) { return scalars[id].kind == Scalar::Kind::position; };
  if (!op.is<Pointwise>() || x.size() != arguments.size() ||
      std::ranges::none_of(arguments, is_position)) {
    return std::nullopt;
  }
  const i64 divisor = x.back().is_constant() ? x.back().constant : 0;
  const i64 factor = x[0].is_constant() ? x[0].constant : divisor;
  switch (op.as<Pointwise>().id) {
    case OpId::convert:
    case OpId::cast:
    case OpId::recast:
      return x[0];
    case OpId::add:
      return x[0] + x[1];
    case OpId::subtract:
      return x[0] - x[1];
    case OpId::negate:
      return x[0] * -1;
    case OpId::multiply:
      return factor != 0 && std::abs(factor) < 1 << 20
                 ? std::optional(x[x[0].is_constant() ? 1 : 0] * factor)
                 : std::nullopt;
    case OpId::minimum:
      return algebra.minimum(x[0], x[1]);
    case OpId::maximum:
      return algebra.maximum(x[0], x[1]);
    case OpId::abs:
      return algebra.maximum(algebra.maximum(x[0], x[0] * -1), 0);
    case OpId::floor_divide:
      return divisor > 0 ? std::optional(algebra.quotient(x[0], divisor)) : std::nullopt;
    case OpId::remainder:
    case OpId::modulo:
      return divisor > 0 ? std::optional(algebra.remainder(x[0], divisor)) : std::nullopt;
    default:
      return std::nullopt;
  }
}

/// Every piece that the position may be in is evaluated at its nearest element, so no load needs a
/// condition. Neighbouring pieces that are views of one node share one evaluation.
int ScalarProgram::joined(int node, const Position& at) {
  struct Candidate {
    int source;
    Position at;
    i64 end;
  };
  const Node& own = context.graph.nodes[node];
  const int axis = own.op.as<Concatenate>().axis;
  const Range range = algebra.range_of(at[axis]);
  std::vector<Candidate> candidates;
  i64 end = 0;
  for (const int piece : own.operands) {
    const i64 start = std::exchange(end, end + context.shapes[piece][axis]);
    if (start == end || end <= range.lowest || start > range.highest) {
      continue;
    }
    Position within = at;
    within[axis] = algebra.within(at[axis] - start, end - start);
    auto [source, position] = through_views(piece, within);
    if (!candidates.empty() && candidates.back().source == source) {
      for (std::size_t i = 0; i < position.size(); ++i) {
        position[i] = algebra.choice(at[axis] - start, candidates.back().at[i], position[i]);
      }
      candidates.pop_back();
    }
    candidates.push_back({source, position, end});
  }
  int result = evaluate(candidates.back().source, candidates.back().at);
  for (auto earlier = candidates.rbegin() + 1; earlier != candidates.rend(); ++earlier) {
    result = choose(at[axis] - earlier->end, evaluate(earlier->source, earlier->at), result);
  }
  return result;
}

int ScalarProgram::gathered(int node, const Position& at) {
  const Node& own = context.graph.nodes[node];
  const int axis = own.op.as<Gather>().axis;
  const Dims& shape = context.shapes[own.operands[0]];
  const int fill = evaluate(own.operands[2], {});
  if (shape[axis] == 0) {
    return fill;
  }
  const int given = evaluate(own.operands[1], broadcast_from(at, context.shapes[own.operands[1]]));
  std::optional<Affine> index = as_position(given);
  if (!index) {
    const int checked = add({Scalar::Kind::checked, DType::i32, shape[axis], 0, {given}});
    index = algebra.value(checked, {-1, shape[axis] - 1}, scalars[checked].index,
                          scalars[checked].variables | read_position_bit);
  }
  Position source = broadcast_from(at, shape);
  source[axis] = algebra.within(*index, shape[axis]);
  return choose(*index, fill,
                choose(*index - shape[axis], evaluate(own.operands[0], source), fill));
}

int ScalarProgram::drawn(int node, const Position& at) {
  const Op& op = context.graph.nodes[node].op;
  const int generator = op.as<Random>().generator;
  // A shard's elements are numbered within a whole that may be past any reach.
  if (context.request.inputs[generator].view().rank() != 0 ||
      BufferLayout(context.shapes[node]).size() > Algebra::reach) {
    throw Unfit();
  }
  const Affine flat = flatten(at, context.shapes[node]);
  const int block = add_position(algebra.quotient(flat, 4), DType::u32);
  const int word = add_position(algebra.remainder(flat, 4), DType::u32);
  return add_computed(op, DType::u32,
                      {add({Scalar::Kind::word, DType::u64, generator, 0}),
                       add({Scalar::Kind::word, DType::u64, generator, 1}),
                       add({Scalar::Kind::draw, DType::u64, 0, 0, {block, word}})});
}

}  // namespace weft::detail::fusion
