// The operations on a Value that have no node of their own: each is made of views, joins and
// gathers while it is traced.
#include "core/support/errors.hpp"
#include "fusion/graph/trace.hpp"

namespace weft {
namespace {

using detail::extents_of;
using detail::text_of;
using detail::Trace;
using detail::fusion::Derived;
using detail::fusion::ExtentRule;

/// Returns an integer as an i64. Unlike `cast`, it leaves a scalar a scalar.
Value widened(Trace& trace, const Value& integer) {
  return trace.value(trace.convert(trace.id_of(integer), DType::i64));
}

Value positions_below(const Value& count) {
  return index_along(broadcast_to(0, {count}), 0);
}

/// Returns the positions from 0 to `count` along one axis of `x`, with an extent of 1 on the
/// others.
Value positions_along(const Value& x, int axis, const Value& count) {
  std::vector<Value> shape(x.rank(), 1);
  shape[axis] = count;
  return reshape(positions_below(count), shape);
}

/// Gathers with indices that are all in range, so that a uniform number stays one.
Value reordered(Trace& trace, const Value& x, int axis, const Value& indices) {
  const int id = trace.id_of(x);
  const int fill = trace.convert(trace.id_of(0), x.dtype());
  return trace.value(trace.add({.op = detail::fusion::Gather{axis},
                                .dtype = x.dtype(),
                                .rank = x.rank(),
                                .operands = {id, trace.id_of(indices), fill},
                                .is_below_one = trace.node(id).is_below_one}));
}

/// Returns which of `count` elements each position repeats, where the first of them is at 0.
Value repeated_position(PadMode mode, const Value& position, const Value& count) {
  if (mode == PadMode::edge) {
    return minimum(maximum(position, 0), count - 1);
  }
  if (mode == PadMode::wrap) {
    return remainder(position, count);
  }
  const Value period = maximum((2 * count) - 2, 1);
  const Value phase = remainder(position, period);
  return minimum(phase, period - phase);
}

bool is_constant_zero(const detail::fusion::Node& node) {
  return node.op.is<detail::fusion::Constant>() &&
         node.op.as<detail::fusion::Constant>().bits[0] == 0;
}

/// Returns `value` as an element of `dtype` would hold it. An integer is left for the gather to
/// convert, which checks that it fits.
Value as_element(const Value& value, DType dtype) {
  const bool rounds = dtype != detail::compute_dtype(dtype) ||
                      detail::kind_of(value.dtype()) > detail::kind_of(dtype);
  return rounds ? cast(value, dtype) : value;
}

}  // namespace

Value arange(const Value& count) {
  const Trace::Composite composite("arange");
  Trace& trace = composite.trace();
  trace.extent_of(count, "the count");
  return positions_below(maximum(widened(trace, count), 0));
}

Value flip(const Value& x, int axis) {
  const Trace::Composite composite("flip");
  return slice(x, axis, std::nullopt, std::nullopt, -1);
}

Value select(const Value& x, int axis, const Value& index) {
  const Trace::Composite composite("select");
  Trace& trace = composite.trace();
  const int id = trace.id_of(x);
  const int along = trace.axis_of(id, axis);
  std::vector<int> operands = {id, trace.extent_of(index, "the index")};
  std::vector<Value> shape = extents_of(x);
  const Value first = remainder(widened(trace, index), shape[along]);
  shape.erase(shape.begin() + along);
  const Value result = reshape(slice(x, along, first, first + 1), shape);
  trace.require(ExtentRule::Kind::index, result, std::move(operands), along);
  return result;
}

Value stack(const std::vector<Value>& parts, int axis) {
  // Each part is as much work as an operation, and so counts as one.
  for (std::size_t i = 1; i < parts.size(); ++i) {
    Trace::for_operation("stack");
  }
  const Trace::Composite composite("stack");
  Trace& trace = composite.trace();
  const std::vector<int> ids = trace.parts_of(parts);
  const int rank = parts[0].rank() + 1;
  if (axis < -rank || axis >= rank) {
    trace.refuse_operands({ids.data(), 1},
                          text_of("axis {} is out of range for a result of rank {}", axis, rank));
  }
  const int along = axis < 0 ? axis + rank : axis;
  std::vector<Value> shape = extents_of(parts[0]);
  shape.insert(shape.begin() + along, 1);

  // The parts are promoted first, since a scalar that has been reshaped would set the width.
  const DType type = trace.promoted(ids);
  std::vector<int> slabs;
  slabs.reserve(ids.size());
  for (const int id : ids) {
    slabs.push_back(trace.id_of(reshape(trace.value(trace.convert(id, type)), shape)));
  }
  const Value result =
      trace.value(trace.add({detail::fusion::Concatenate{along}, type, rank, slabs}));
  trace.require(ExtentRule::Kind::same_shapes, result, ids);
  return result;
}

Value roll(const Value& x, const Value& shift, int axis) {
  const Trace::Composite composite("roll");
  Trace& trace = composite.trace();
  const std::vector<int> ids = {trace.id_of(x), trace.id_of(shift)};
  const int along = trace.axis_of(ids[0], axis);
  if (detail::kind_of(shift.dtype()) > detail::Kind::integer || shift.rank() != 0) {
    trace.refuse_operands(ids, "the shift must be an integer of rank 0");
  }
  // The shift is reduced first, in a type that holds it, so that no difference below can wrap.
  const Value count = extent(x, along);
  const Value wide = shift.dtype() == DType::u64 ? cast(shift, DType::u64) : widened(trace, shift);
  const Value distance = widened(trace, remainder(wide, count));
  const Value sources = remainder(positions_along(x, along, count) - distance, count);
  return trace.derive(reordered(trace, x, along, sources), {Derived::Kind::rolled, along},
                      {x, distance});
}

Value pad(const Value& x, const std::vector<PadWidths>& widths, PadMode mode, const Value& value) {
  const Trace::Composite composite("pad");
  Trace& trace = composite.trace();
  const std::vector<int> ids = {trace.id_of(x), trace.id_of(value)};
  if (widths.size() != 1 && std::ssize(widths) != x.rank()) {
    trace.refuse_operands(
        {ids.data(), 1},
        text_of("it has {} pairs of widths, but takes one, or one for each axis", widths.size()));
  }
  if (value.rank() != 0) {
    trace.refuse_operands(ids, "the value must be of rank 0");
  }
  if (mode > PadMode::reflect) {
    trace.refuse_operands({ids.data(), 1}, text_of("{} is no PadMode", static_cast<int>(mode)));
  }

  std::vector<int> operands = {ids[0]};
  Value result = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const PadWidths& own = widths[widths.size() == 1 ? 0 : axis];
    const int before = operands.emplace_back(trace.extent_of(own.before, "a width"));
    const int after = operands.emplace_back(trace.extent_of(own.after, "a width"));
    if (is_constant_zero(trace.node(before)) && is_constant_zero(trace.node(after))) {
      continue;
    }
    const Value count = extent(x, axis);
    const Value start = widened(trace, own.before);
    const Value position =
        positions_along(x, axis, start + count + widened(trace, own.after)) - start;
    result = mode == PadMode::constant
                 ? trace.derive(gather(result, axis, position, as_element(value, x.dtype())),
                                {Derived::Kind::padded, axis}, {result, start, value})
                 : reordered(trace, result, axis, repeated_position(mode, position, count));
  }
  trace.require(
      mode == PadMode::constant ? ExtentRule::Kind::widths : ExtentRule::Kind::repeating_widths,
      result, std::move(operands));
  return result;
}

}  // namespace weft
