// The gradients of the operations that only move elements.
#include "fusion/graph/gradients/reverse.hpp"

namespace weft::detail::fusion {
namespace {

Value add_back(const Step& step, int axis, const Value& indices) {
  Trace& trace = step.trace;
  return trace.value(
      trace.add({AddBack{axis},
                 step.gradient.dtype(),
                 step.node.rank,
                 {trace.id_of(step.gradient), trace.id_of(indices), step.node.operands[0]}}));
}

/// Follows each element along `axis` with zeros, so that they lie `distance` apart.
Value spaced_out(const Value& x, int axis, const Value& distance) {
  Values shape = extents_of(x);
  Values spaced = shape;
  spaced[axis] *= distance;
  shape.insert(shape.begin() + axis + 1, 1);
  const Value elements = reshape(x, shape);
  shape[axis + 1] = distance - 1;
  const Value zeros = broadcast_to(converted(0, x.dtype()), shape);
  return reshape(concatenate({elements, zeros}, axis + 1), spaced);
}

/// Slices of zeros give the parts before and after, so nothing here needs to know a slice's rules.
Value pull_through_slice(const Step& step) {
  const auto [axis, has_start, has_stop] = step.node.op.as<Slice>();
  const Value stride = step.operand(1);
  const std::optional<double> known = constant_of(step.trace.graph(), step.node.operands[1]);
  const bool is_dense = known && std::abs(*known) == 1;
  const Value direction = known ? Value(*known < 0 ? -1 : 1) : where(stride < 0, -1, 1);
  const Value zeros = spread_like(0, step.operand(0));
  const Value count = extent(zeros, axis);

  Values parts = {step.gradient};
  if (!is_dense) {
    const Value distance = maximum(minimum(abs(converted(stride, DType::i64)), count), 1);
    parts = {spaced_out(step.gradient, axis, distance)};
  }
  Value filled = extent(parts[0], axis);
  if (has_start) {
    parts.insert(parts.begin(), slice(zeros, axis, {}, step.operand(2), direction));
    filled += extent(parts[0], axis);
  }
  if (has_stop) {
    parts.push_back(slice(zeros, axis, filled, {}));
  }
  Value whole = parts.size() == 1 ? parts[0] : concatenate(parts, axis);
  whole = is_dense ? whole : slice(whole, axis, {}, count);
  return known > 0 ? whole : slice(whole, axis, {}, {}, direction);
}

Value pull_through_join(const Step& step, int operand) {
  const int axis = step.node.op.as<Concatenate>().axis;
  Value start = 0;
  for (int earlier = 0; earlier < operand; ++earlier) {
    start += extent(step.operand(earlier), axis);
  }
  return slice(step.gradient, axis, start, start + extent(step.operand(operand), axis));
}

/// Returns the gradient of the one number that stands wherever a position is out of range.
Value pull_to_fill(const Step& step, const Value& position, const Value& count) {
  return sum(where(position < 0 || position >= count, step.gradient, 0), all_axes);
}

Value pull_through_derived(const Step& step, int operand) {
  const auto [kind, axis] = step.node.op.as<Derived>();
  const Value distance = step.operand(2);
  if (kind == Derived::Kind::rolled) {
    return roll(step.gradient, -distance, axis);
  }
  const Value count = extent(step.operand(1), axis);
  return operand == 1 ? slice(step.gradient, axis, distance, distance + count)
                      : pull_to_fill(step, index_along(step.gradient, axis) - distance, count);
}

}  // namespace

Value pull_through_move(const Step& step, int operand) {
  const Op& op = step.node.op;
  const Value source = step.operand(0);
  if (op.is<Reshape, Squeeze>()) {
    return reshape(step.gradient, extents_of(source));
  }
  if (op.is<Broadcast>()) {
    return sum_back(step.gradient, source);
  }
  if (op.is<SumBack>()) {
    return spread_like(step.gradient, source);
  }
  if (op.is<Permute>()) {
    return permute(step.gradient, op.as<Permute>().inverse());
  }
  if (op.is<Slice>()) {
    return pull_through_slice(step);
  }
  if (op.is<Concatenate>()) {
    return pull_through_join(step, operand);
  }
  if (op.is<Derived>()) {
    return pull_through_derived(step, operand);
  }
  if (op.is<AddBack>()) {
    return gather(step.gradient, op.as<AddBack>().axis, step.operand(1), 0);
  }
  if (op.is<Along>()) {
    // The positions of a top-k are the node after its values.
    return add_back(step, op.as<Along>().axis, step.trace.value(step.trace.id_of(step.result) + 1));
  }
  const int axis = op.as<Gather>().axis;
  return operand == 0 ? add_back(step, axis, step.operand(1))
                      : pull_to_fill(step, step.operand(1), extent(source, axis));
}

}  // namespace weft::detail::fusion
