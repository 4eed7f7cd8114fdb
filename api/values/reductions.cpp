// The reductions of a Value.
#include <bit>

#include "core/dtype_names.hpp"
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
using detail::fusion::Op;

Value reduce_value(const char* operation, const BuiltInReducer& reducer, const Value& x,
                   const Axes& axes, KeepDims keep, const std::string& members = "") {
  Trace& trace = Trace::for_operation(operation);
  const int id = trace.id_of(x);
  if (kind_of(x.dtype()) == Kind::complex && !reducer.takes_complex) {
    trace.refuse_operands({&id, 1}, "it takes real numbers");
  }
  unsigned mask = axes.is_all ? (1U << x.rank()) - 1 : 0;
  for (const std::int64_t named : axes.named) {
    const int axis = trace.axis_of(id, named);
    if ((mask >> axis & 1) != 0) {
      trace.refuse_operands({&id, 1}, text_of("axis {} is repeated", axis));
    }
    mask |= 1U << axis;
  }
  const DType dtype = reducer.result_dtype(x.dtype(), trace.usual_float());
  const DType parameter = reducer.parameter_dtype(x.dtype(), trace.usual_float());
  const std::string object =
      text_of("weft::{}<{}>{{{}}}", reducer.type,
              detail::cpp_name_of(detail::compute_dtype(parameter)), members);
  const int kept =
      trace.add({Op::reduce,
                 dtype,
                 false,
                 x.rank(),
                 operation,
                 object,
                 {trace.convert(id, parameter)},
                 {mask, reducer.needs_elements ? 1 : 0, reducer.total_bytes(parameter)}});
  if (keep == keep_dims || mask == 0) {
    return trace.value(kept);
  }
  return trace.value(trace.add(
      {Op::squeeze, dtype, false, x.rank() - std::popcount(mask), "squeeze", "", {kept}, {mask}}));
}

const BuiltInReducer& reducer_for(std::string_view function) {
  return BuiltInReducer::named(function == "prod" ? "product" : function);
}

}  // namespace

#define WEFT_REDUCTION(name)                                       \
  Value name(const Value& x, const Axes& axes, KeepDims keep) {    \
    return reduce_value(#name, reducer_for(#name), x, axes, keep); \
  }
WEFT_FOR_VALUE_REDUCTIONS(WEFT_REDUCTION)
#undef WEFT_REDUCTION

Value var(const Value& x, const Axes& axes, double correction, KeepDims keep) {
  return reduce_value("var", reducer_for("var_mean"), x, axes, keep,
                      text_of("weft::detail::bit_cast<double>({:#x}ULL)",
                              detail::bit_cast<detail::u64>(correction)));
}

Value softmax(const Value& x, int axis) {
  const bool is_integral = kind_of(x.dtype()) < Kind::floating;
  const DType usual_float = Trace::for_operation("softmax").usual_float();
  // An empty row has no elements to need its maximum.
  BuiltInReducer largest = reducer_for("max");
  largest.needs_elements = false;
  const Value top = reduce_value("softmax", largest, x, axes(axis), keep_dims);
  // Large integers may differ by less than a float can tell, so they are subtracted first.
  const Value weights = is_integral
                            ? exp(-cast(cast(top, DType::u64) - cast(x, DType::u64), usual_float))
                            : exp(x - top);
  return weights * (1 / sum(weights, axes(axis), keep_dims));
}

}  // namespace weft
