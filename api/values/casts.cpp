// The operations that give a Value another dtype.
#include "core/dtype_names.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/packing.hpp"
#include "fusion/graph/trace.hpp"
#include "weft/device/operands/policies.hpp"

namespace weft {
namespace {

using detail::set_of;
using detail::text_of;
using detail::Trace;
using detail::fusion::OpId;
using detail::fusion::Pointwise;

using detail::fp8_dtypes;

/// Returns the id of a real value that is to become one of the `allowed` dtypes. `noun` names them.
int id_for_cast(Trace& trace, const Value& x, DType dtype, detail::DTypeSet allowed,
                std::string_view noun) {
  const int id = trace.id_of(x);
  detail::check_dtype("cast", dtype);
  if (!detail::contains(allowed, dtype) || !detail::can_convert(x.dtype(), dtype)) {
    trace.refuse_operands(
        {&id, 1}, text_of("it cannot become {} in this way, which converts a real number to {}",
                          dtype, noun));
  }
  return id;
}

}  // namespace

Value cast(const Value& x, DType dtype) {
  Trace& trace = Trace::for_operation("cast");
  const int id = trace.id_of(x);
  detail::check_dtype("cast", dtype);
  if (!detail::can_convert(x.dtype(), dtype)) {
    trace.refuse_operands({&id, 1},
                          text_of("it does not convert to {}; take real() or abs()", dtype));
  }
  const bool is_below_one = trace.node(id).is_below_one;
  const DType held = trace.node(id).held_type();
  const Pointwise op{x.dtype() == dtype ? OpId::recast : OpId::cast, dtype, held,
                     is_below_one && detail::fusion::could_round_to_one(held, dtype)};
  return trace.value(trace.add({op,
                                dtype,
                                x.rank(),
                                {id},
                                false,
                                is_below_one && detail::kind_of(dtype) == detail::Kind::floating}));
}

Value cast(const Value& x, DType dtype, Rounding rounding) {
  if (rounding == Rounding::nearest) {
    return cast(x, dtype);
  }
  Trace& trace = Trace::for_operation("a cast that rounds down or up");
  const int id = id_for_cast(trace, x, dtype, set_of(DType::e8m0), "e8m0");
  const OpId op = rounding == Rounding::down ? OpId::power_below : OpId::power_above;
  return trace.value(trace.add({Pointwise{op, dtype}, dtype, x.rank(), {id}}));
}

Value cast_nonsaturating(const Value& x, DType dtype) {
  Trace& trace = Trace::for_operation("a cast that does not saturate");
  const int id =
      id_for_cast(trace, x, dtype,
                  fp8_dtypes | set_of(DType::e8m0, DType::f16, DType::bf16, DType::f32, DType::f64),
                  "a float that has an infinity or a NaN");
  if (!detail::contains(fp8_dtypes, dtype) || trace.node(id).is_below_one) {
    return cast(x, dtype);
  }
  return trace.value(trace.add({Pointwise{OpId::overflow, dtype}, dtype, x.rank(), {id}}));
}

Value cast_stochastic(const Value& x, DType dtype, const Value& generator) {
  const Trace::Composite composite("a stochastic cast");
  Trace& trace = composite.trace();
  const std::vector<int> operands = {
      id_for_cast(trace, x, dtype, fp8_dtypes | set_of(DType::e2m1, DType::f16, DType::bf16),
                  "f16, bf16, fp8 or e2m1"),
      trace.id_of(random_bits(x, generator))};
  const Pointwise op{OpId::round_at_random, DType::f32, dtype};
  return cast(trace.value(trace.add({op, DType::f32, x.rank(), operands})), dtype);
}

Value bit_cast(const Value& x, DType dtype) {
  const Trace::Composite composite("bit_cast");
  Trace& trace = composite.trace();
  const int id = trace.id_of(x);
  detail::check_dtype("bit_cast", dtype);
  const int from = bits_of(x.dtype());
  const int to = bits_of(dtype);
  if (from == to) {
    return trace.value(
        trace.add({Pointwise{OpId::bit_cast, dtype, x.dtype()}, dtype, x.rank(), {id}}));
  }
  if (x.rank() == 0 || std::max(from, to) > 64) {
    trace.refuse_operands(
        {&id, 1},
        text_of("it cannot become {}: another size needs a last axis, and at most 64 bits", dtype));
  }
  const int last = x.rank() - 1;
  if (from > to) {
    return detail::fusion::unpack_along(x, last, dtype);
  }
  const Value words = detail::fusion::pack_along(trace.in_blocks(x, last, to / from), last, to);
  return words.dtype() == dtype ? words : bit_cast(words, dtype);
}

}  // namespace weft
