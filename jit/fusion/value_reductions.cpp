// The reductions of a Value.
#include <bit>

#include "core/dtype_names.hpp"
#include "core/errors.hpp"
#include "jit/fusion/trace.hpp"

namespace weft {
namespace {

using detail::Kind;
using detail::kind_of;
using detail::text_of;
using detail::Trace;
using detail::fusion::Op;

/// How a result's dtype follows from the input's.
enum class Gives : std::uint8_t { same, widened, floating, magnitude, index, boolean };

struct NamedReducer {
  const char* name;
  const char* type;
  Gives gives;
  bool takes_complex;
  bool needs_elements = false;
};

DType result_dtype(Gives gives, DType input) {
  const bool is_integral = kind_of(input) < Kind::floating;
  switch (gives) {
    case Gives::widened:
      return !is_integral
                 ? input
                 : (input == DType::boolean || detail::is_signed(input) ? DType::i64 : DType::u64);
    case Gives::floating:
      return is_integral ? DType::f32 : input;
    case Gives::magnitude:
      return is_integral ? DType::f32 : detail::part_of(input);
    case Gives::index:
      return DType::i64;
    case Gives::boolean:
      return DType::boolean;
    default:
      return input;
  }
}

Value reduce_value(const NamedReducer& reducer, const Value& x, const Axes& axes, KeepDims keep,
                   const std::string& members = "") {
  Trace& trace = Trace::for_operation(reducer.name);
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
  const DType dtype = result_dtype(reducer.gives, x.dtype());
  const std::string object = text_of("weft::{}<{}>{{{}}}", reducer.type,
                                     detail::cpp_name_of(trace.node(id).held_type()), members);
  const int kept = trace.add({Op::reduce,
                              dtype,
                              false,
                              x.rank(),
                              reducer.name,
                              object,
                              {id},
                              {mask, reducer.needs_elements ? 1 : 0}});
  if (keep == keep_dims || mask == 0) {
    return trace.value(kept);
  }
  return trace.value(trace.add(
      {Op::squeeze, dtype, false, x.rank() - std::popcount(mask), "squeeze", "", {kept}, {mask}}));
}

}  // namespace

#define WEFT_REDUCTION(name, ...)                               \
  Value name(const Value& x, const Axes& axes, KeepDims keep) { \
    return reduce_value({#name, __VA_ARGS__}, x, axes, keep);   \
  }
WEFT_REDUCTION(sum, "Sum", Gives::widened, true)
WEFT_REDUCTION(prod, "Product", Gives::widened, true)
WEFT_REDUCTION(mean, "Mean", Gives::floating, true)
WEFT_REDUCTION(max, "Max", Gives::same, false, true)
WEFT_REDUCTION(min, "Min", Gives::same, false, true)
WEFT_REDUCTION(argmax, "ArgMax", Gives::index, false, true)
WEFT_REDUCTION(argmin, "ArgMin", Gives::index, false, true)
WEFT_REDUCTION(any, "Any", Gives::boolean, true)
WEFT_REDUCTION(all, "All", Gives::boolean, true)
WEFT_REDUCTION(norm, "Norm", Gives::magnitude, true)
WEFT_REDUCTION(logsumexp, "LogSumExp", Gives::floating, false)
#undef WEFT_REDUCTION

Value var(const Value& x, const Axes& axes, double correction, KeepDims keep) {
  return reduce_value({"var", "VarMean", Gives::floating, false}, x, axes, keep,
                      text_of("weft::detail::bit_cast<double>({:#x}ULL)",
                              detail::bit_cast<detail::u64>(correction)));
}

Value softmax(const Value& x, int axis) {
  const Value real = kind_of(x.dtype()) < Kind::floating ? cast(x, DType::f32) : x;
  // An empty row has no elements to need its maximum.
  const Value top =
      reduce_value({"softmax", "Max", Gives::same, false}, real, axes(axis), keep_dims);
  const Value weights = exp(real - top);
  return weights * (1 / sum(weights, axes(axis), keep_dims));
}

}  // namespace weft
