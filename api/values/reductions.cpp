// The reductions of a Value, and its scans by built-in reducers.
#include <bit>

#include "core/support/errors.hpp"
#include "fusion/graph/trace.hpp"
#include "kernels/reduce/built_in_reducers.hpp"

namespace weft {
namespace {

using detail::BuiltInReducer;
using detail::Kind;
using detail::kind_of;
using detail::text_of;
using detail::Trace;
using detail::fusion::Along;

/// A reduction's node but for its axes, with its operand converted for it.
struct Reduction {
  detail::fusion::Reduce op;
  DType dtype;
  int operand;
};

Reduction reduction_of(Trace& trace, const char* operation, const BuiltInReducer& reducer,
                       const Value& x, std::optional<detail::u64> correction) {
  const int id = trace.id_of(x);
  if (kind_of(x.dtype()) == Kind::complex && !reducer.takes_complex) {
    trace.refuse_operands({&id, 1}, "it takes real numbers");
  }
  const DType parameter = reducer.parameter_dtype(x.dtype(), trace.usual_float());
  return {{operation, &reducer, 0, parameter, false, correction},
          reducer.result_dtype(x.dtype(), trace.usual_float()),
          trace.convert(id, parameter)};
}

Value reduce_segments(const char* operation, const BuiltInReducer& reducer, const Value& x,
                      const ValueSegments& ranges,
                      std::optional<detail::u64> correction = std::nullopt) {
  Trace& trace = Trace::for_operation(operation);
  const int offsets = trace.id_of(ranges.offsets);
  if (kind_of(ranges.offsets.dtype()) != Kind::integer || ranges.offsets.rank() != 1) {
    trace.refuse_operands(std::array{trace.id_of(x), offsets},
                          "the offsets must be integers of rank 1");
  }
  const auto [op, dtype, operand] = reduction_of(trace, operation, reducer, x, correction);
  const Along along{.name = operation,
                    .kernel = detail::LineKernel::segments,
                    .axis = trace.axis_of(trace.id_of(x), ranges.axis),
                    .reduction = op};
  return trace.value(trace.add({along, dtype, x.rank(), {operand, offsets}}));
}

Value scan_by(const char* operation, const char* reducer, const Value& x, ScanAxis axis) {
  Trace& trace = Trace::for_operation(operation);
  const auto [op, dtype, operand] =
      reduction_of(trace, operation, BuiltInReducer::named(reducer), x, std::nullopt);
  const Along along{operation, detail::LineKernel::scan, trace.axis_of(trace.id_of(x), axis.axis),
                    0,         axis.is_exclusive,        axis.is_reversed,
                    op};
  return trace.value(trace.add({along, dtype, x.rank(), {operand}}));
}

Value reduce_value(const char* operation, const BuiltInReducer& reducer, const Value& x,
                   const Axes& axes, KeepDims keep,
                   std::optional<detail::u64> correction = std::nullopt,
                   bool allows_empty = false) {
  Trace& trace = Trace::for_operation(operation);
  const int id = trace.id_of(x);
  if (axes.offsets) {
    trace.refuse_operands({&id, 1},
                          "its offsets must be a Value, and so one of the function's inputs");
  }
  auto [op, dtype, operand] = reduction_of(trace, operation, reducer, x, correction);
  unsigned mask = axes.is_all ? (1U << x.rank()) - 1 : 0;
  for (const std::int64_t named : axes.named) {
    const int axis = trace.axis_of(id, named);
    if ((mask >> axis & 1) != 0) {
      trace.refuse_operands({&id, 1}, text_of("axis {} is repeated", axis));
    }
    mask |= 1U << axis;
  }
  op.axes = mask;
  op.needs_elements = reducer.needs_elements && !allows_empty;
  const int kept = trace.add({op, dtype, x.rank(), {operand}});
  if (keep == keep_dims || mask == 0) {
    return trace.value(kept);
  }
  return trace.value(
      trace.add({detail::fusion::Squeeze{mask}, dtype, x.rank() - std::popcount(mask), {kept}}));
}

const BuiltInReducer& reducer_for(std::string_view function) {
  return BuiltInReducer::named(function == "prod" ? "product" : function);
}

}  // namespace

#define WEFT_REDUCTION(name)                                       \
  Value name(const Value& x, const Axes& axes, KeepDims keep) {    \
    return reduce_value(#name, reducer_for(#name), x, axes, keep); \
  }                                                                \
  Value name(const Value& x, const ValueSegments& ranges) {        \
    return reduce_segments(#name, reducer_for(#name), x, ranges);  \
  }
WEFT_FOR_VALUE_REDUCTIONS(WEFT_REDUCTION)
#undef WEFT_REDUCTION

Value var(const Value& x, const Axes& axes, double correction, KeepDims keep) {
  return reduce_value("var", reducer_for("var_mean"), x, axes, keep,
                      detail::bit_cast<detail::u64>(correction));
}

Value var(const Value& x, const ValueSegments& ranges, double correction) {
  return reduce_segments("var", reducer_for("var_mean"), x, ranges,
                         detail::bit_cast<detail::u64>(correction));
}

Value cumsum(const Value& x, ScanAxis axis) {
  return scan_by("cumsum", "sum", x, axis);
}

Value cumprod(const Value& x, ScanAxis axis) {
  return scan_by("cumprod", "product", x, axis);
}

Value softmax(const Value& x, int axis) {
  const bool is_integral = kind_of(x.dtype()) < Kind::floating;
  const DType usual_float = Trace::for_operation("softmax").usual_float();
  // An empty row has no elements to need its maximum.
  const Value top = detach(
      reduce_value("softmax", reducer_for("max"), x, axes(axis), keep_dims, std::nullopt, true));
  // Large integers may differ by less than a float can tell, so they are subtracted first.
  const Value distance =
      is_integral ? -cast(cast(top, DType::u64) - cast(x, DType::u64), usual_float) : x - top;
  Trace& trace = Trace::for_operation("softmax");
  const detail::fusion::Pointwise weigh{detail::fusion::OpId::softmax_weight,
                                        detail::compute_dtype(distance.dtype())};
  const Value weights =
      trace.value(trace.add({weigh, distance.dtype(), x.rank(), {trace.id_of(distance)}}));
  return weights * (1 / sum(weights, axes(axis), keep_dims));
}

}  // namespace weft
