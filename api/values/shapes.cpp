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
  Trace& trace = Trace::for_operation("reshape");
  std::vector<int> operands = {trace.id_of(x)};
  if (shape.size() > detail::max_rank) {
    detail::throw_rank_limit();
  }
  graph::Reshape op;
  for (const Value& item : shape) {
    const graph::Node& node = trace.node(trace.id_of(item));
    const bool is_number =
        node.op.is<graph::Constant>() && detail::kind_of(node.dtype) <= detail::Kind::integer;
    const auto number =
        is_number ? static_cast<detail::i64>(node.op.as<graph::Constant>().bits[0]) : 0;
    if (node.op.is<graph::Extent>()) {
      operands.push_back(node.operands[0]);
      op.shape.emplace_back(node.op.as<graph::Extent>());
    } else if (is_number && number >= -1) {
      op.shape.emplace_back(number);
    } else {
      trace.refuse_operands(
          {operands.data(), 1},
          text_of("item {} of the shape is not an extent(), a count or -1", op.shape.size()));
    }
  }
  return add_view(trace, op, operands, static_cast<int>(shape.size()));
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

Value slice(const Value& x, int axis, std::optional<std::int64_t> start,
            std::optional<std::int64_t> stop, std::int64_t step) {
  Trace& trace = Trace::for_operation("slice");
  const int id = trace.id_of(x);
  if (step == 0) {
    trace.refuse_operands({&id, 1}, "the step is 0");
  }
  return add_view(trace, graph::Slice{trace.axis_of(id, axis), start, stop, step}, {id}, x.rank());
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
  if (parts.empty()) {
    detail::refuse(detail::fusion::fusion_name, "concatenate: there are no parts");
  }
  std::vector<int> ids;
  for (const Value& part : parts) {
    // Each part is as much work as an operation, and so counts as one.
    if (!ids.empty()) {
      Trace::for_operation("concatenate");
    }
    ids.push_back(trace.id_of(part));
    if (part.rank() != parts[0].rank()) {
      trace.refuse_operands(ids, "their ranks differ");
    }
  }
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
