// The operations on a Value that move its elements, or ask about its shape.
#include <bit>

#include "core/support/errors.hpp"
#include "fusion/graph/trace.hpp"

namespace weft {
namespace {

using detail::text_of;
using detail::Trace;
using detail::fusion::Node;
using detail::fusion::Op;

/// A node that has the type of its first operand.
Value add_view(Trace& trace, Op op, const char* name, std::vector<int> operands, int rank,
               std::vector<detail::i64> numbers) {
  const DType dtype = trace.node(operands[0]).dtype;
  return trace.value(
      trace.add({op, dtype, false, rank, name, "", std::move(operands), std::move(numbers)}));
}

}  // namespace

Value extent(const Value& x, int axis) {
  Trace& trace = Trace::for_operation("extent");
  const int id = trace.id_of(x);
  return trace.value(
      trace.add({Op::extent, DType::i64, true, 0, "extent", "", {id}, {trace.axis_of(id, axis)}}));
}

Value index_along(const Value& like, int axis) {
  Trace& trace = Trace::for_operation("index_along");
  const int id = trace.id_of(like);
  return trace.value(trace.add({Op::index,
                                DType::i64,
                                false,
                                like.rank(),
                                "index_along",
                                "",
                                {id},
                                {trace.axis_of(id, axis)}}));
}

Value reshape(const Value& x, const std::vector<Value>& shape) {
  Trace& trace = Trace::for_operation("reshape");
  std::vector<int> operands = {trace.id_of(x)};
  if (shape.size() > detail::max_rank) {
    detail::throw_rank_limit();
  }
  std::vector<detail::i64> extents;
  for (const Value& item : shape) {
    const Node& node = trace.node(trace.id_of(item));
    if (node.op == Op::extent) {
      operands.push_back(node.operands[0]);
      extents.push_back(-2 - node.numbers[0]);
    } else if (node.op == Op::pointwise && !node.numbers.empty() && node.numbers[0] >= -1) {
      extents.push_back(node.numbers[0]);
    } else {
      trace.refuse_operands(
          {operands.data(), 1},
          text_of("item {} of the shape is not an extent(), a count or -1", extents.size()));
    }
  }
  return add_view(trace, Op::reshape, "reshape", operands, static_cast<int>(shape.size()), extents);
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
  return add_view(trace, Op::permute, "permute", {id}, x.rank(), order);
}

Value slice(const Value& x, int axis, std::optional<std::int64_t> start,
            std::optional<std::int64_t> stop, std::int64_t step) {
  Trace& trace = Trace::for_operation("slice");
  const int id = trace.id_of(x);
  if (step == 0) {
    trace.refuse_operands({&id, 1}, "the step is 0");
  }
  const auto bound = [](std::optional<std::int64_t> given) {
    constexpr detail::i64 none = detail::fusion::no_bound;
    return given ? std::max<detail::i64>(*given, none + 1) : none;
  };
  return add_view(trace, Op::slice, "slice", {id}, x.rank(),
                  {trace.axis_of(id, axis), bound(start), bound(stop), step});
}

std::vector<Value> split(const Value& x, int axis, int parts) {
  std::vector<Value> values;
  do {
    Trace& trace = Trace::for_operation("split");
    const int id = trace.id_of(x);
    if (parts < 1) {
      trace.refuse_operands({&id, 1}, text_of("it cannot have {} parts", parts));
    }
    values.push_back(add_view(trace, Op::split, "split", {id}, x.rank(),
                              {trace.axis_of(id, axis), std::ssize(values), parts}));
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
  return trace.value(
      trace.add({Op::concatenate, type, false, parts[0].rank(), "concatenate", "", ids, {along}}));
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
  return add_view(trace, Op::gather, "gather", ids, x.rank(), {along});
}

}  // namespace weft
