// The operations on a Value that move its elements, or ask about its shape.
#include <bit>

#include "core/support/errors.hpp"
#include "fusion/graph/trace.hpp"

namespace weft {
namespace {

using detail::text_of;
using detail::Trace;
namespace graph = detail::fusion;

/// Adds a node that has the dtype of its first operand.
Value add_view(Trace& trace, graph::Op op, std::vector<int> operands, int rank) {
  const DType dtype = trace.node(operands[0]).dtype;
  return trace.value(trace.add({std::move(op), dtype, rank, std::move(operands)}));
}

/// Adds a view whose other operands are its extents.
Value add_shaped_view(Trace& trace, graph::Op op, const Value& x, const std::vector<Value>& shape) {
  std::vector<int> operands = {trace.id_of(x)};
  if (shape.size() > detail::max_rank) {
    detail::throw_rank_limit();
  }
  for (const Value& item : shape) {
    operands.push_back(trace.extent_of(item, text_of("item {} of the shape", operands.size() - 1)));
  }
  return add_view(trace, std::move(op), std::move(operands), static_cast<int>(shape.size()));
}

}  // namespace

Value extent(const Value& x, int axis) {
  Trace& trace = Trace::for_operation("extent");
  const int id = trace.id_of(x);
  return trace.value(
      trace.add({graph::Extent{trace.axis_of(id, axis)}, DType::i64, 0, {id}, true}));
}

Value index_along(const Value& like, int axis) {
  Trace& trace = Trace::for_operation("index_along");
  const int id = trace.id_of(like);
  return trace.value(
      trace.add({graph::IndexAlong{trace.axis_of(id, axis)}, DType::i64, like.rank(), {id}}));
}

Value reshape(const Value& x, const std::vector<Value>& shape) {
  return add_shaped_view(Trace::for_operation("reshape"), graph::Reshape{}, x, shape);
}

Value broadcast_to(const Value& x, const std::vector<Value>& shape) {
  return add_shaped_view(Trace::for_operation("broadcast_to"), graph::Broadcast{}, x, shape);
}

Value permute(const Value& x, const Dims& axes) {
  Trace& trace = Trace::for_operation("permute");
  const int id = trace.id_of(x);
  std::vector<detail::i64> order;
  unsigned seen = 0;
  for (const std::int64_t axis : axes) {
    seen |= 1U << order.emplace_back(trace.axis_of(id, axis));
  }
  if (axes.size() != x.rank() || std::popcount(seen) != x.rank()) {
    trace.refuse_operands({&id, 1},
                          text_of("{} does not name each axis once", detail::to_text(axes)));
  }
  return add_view(trace, graph::Permute{order}, {id}, x.rank());
}

Value slice(const Value& x, int axis, const SliceBound& start, const SliceBound& stop,
            const SliceBound& step) {
  const Value stride = step.value.value_or(1);
  Trace& trace = Trace::for_operation("slice");
  std::vector<int> operands = {trace.id_of(x), trace.extent_of(stride, "the step")};
  if (start.value) {
    operands.push_back(trace.extent_of(*start.value, "the start"));
  }
  if (stop.value) {
    operands.push_back(trace.extent_of(*stop.value, "the stop"));
  }
  const graph::Slice op{trace.axis_of(operands[0], axis), start.value.has_value(),
                        stop.value.has_value()};
  return add_view(trace, op, std::move(operands), x.rank());
}

std::vector<Value> split(const Value& x, int axis, int parts) {
  std::vector<Value> values;
  do {
    Trace& trace = Trace::for_operation("split");
    const int id = trace.id_of(x);
    if (parts < 1) {
      trace.refuse_operands({&id, 1}, text_of("it cannot have {} parts", parts));
    }
    values.push_back(add_view(
        trace, graph::Split{trace.axis_of(id, axis), static_cast<int>(values.size()), parts}, {id},
        x.rank()));
  } while (std::ssize(values) < parts);
  return values;
}

Value concatenate(const std::vector<Value>& parts, int axis) {
  Trace& trace = Trace::for_operation("concatenate");
  // Each part is as much work as an operation, and so counts as one.
  for (std::size_t i = 1; i < parts.size(); ++i) {
    Trace::for_operation("concatenate");
  }
  std::vector<int> ids = trace.parts_of(parts);
  const int along = trace.axis_of(ids[0], axis);
  const DType type = trace.promoted(ids);
  for (int& id : ids) {
    id = trace.convert(id, type);
  }
  return trace.value(trace.add({graph::Concatenate{along}, type, parts[0].rank(), ids}));
}

Value gather(const Value& x, int axis, const Value& indices, const Value& fill) {
  Trace& trace = Trace::for_operation("gather");
  std::vector<int> ids = {trace.id_of(x), trace.id_of(indices), trace.id_of(fill)};
  const int along = trace.axis_of(ids[0], axis);
  if (detail::kind_of(indices.dtype()) != detail::Kind::integer || indices.rank() != x.rank() ||
      fill.rank() != 0) {
    trace.refuse_operands(
        ids, "the indices must be integers of the source's rank, and the fill of rank 0");
  }
  ids[2] = trace.convert(ids[2], x.dtype());
  return add_view(trace, graph::Gather{along}, ids, x.rank());
}

}  // namespace weft
