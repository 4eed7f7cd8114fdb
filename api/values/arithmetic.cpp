// The pointwise operations on a Value.
#include "core/dtype_names.hpp"
#include "core/support/errors.hpp"
#include "fusion/codegen/called_source.hpp"
#include "fusion/graph/trace.hpp"

namespace weft {
namespace {

using detail::cpp_name_of;
using detail::text_of;
using detail::Trace;
using detail::fusion::Op;

Value apply_named(const char* operation, std::initializer_list<Value> operands) {
  Trace& trace = Trace::for_operation(operation);
  std::vector<int> ids;
  for (const Value& operand : operands) {
    ids.push_back(trace.id_of(operand));
  }
  return trace.value(trace.pointwise(ids));
}

}  // namespace

Value Value::from_constant(const Operand& scalar) {
  Trace& trace = Trace::for_operation("constant");
  return trace.value(trace.constant(scalar));
}

Value Value::apply(const char* operation, std::initializer_list<Value> operands) {
  return apply_named(operation, operands);
}

#define WEFT_UNARY(name)            \
  Value name(const Value& x) {      \
    return apply_named(#name, {x}); \
  }
#define WEFT_BINARY(name)                      \
  Value name(const Value& a, const Value& b) { \
    return apply_named(#name, {a, b});         \
  }
#define WEFT_TERNARY(name)                                     \
  Value name(const Value& a, const Value& b, const Value& c) { \
    return apply_named(#name, {a, b, c});                      \
  }
WEFT_FOR_UNARY_VALUE_FUNCTIONS(WEFT_UNARY)
WEFT_FOR_BINARY_VALUE_FUNCTIONS(WEFT_BINARY)
WEFT_FOR_TERNARY_VALUE_FUNCTIONS(WEFT_TERNARY)
#undef WEFT_UNARY
#undef WEFT_BINARY
#undef WEFT_TERNARY

Value clamp(const Value& x, const Value& low, const Value& high) {
  return minimum(maximum(x, low), high);
}

Value cast(const Value& x, DType dtype) {
  Trace& trace = Trace::for_operation("cast");
  const int id = trace.id_of(x);
  detail::check_dtype("cast", dtype);
  if (!detail::can_convert(x.dtype(), dtype)) {
    trace.refuse_operands({&id, 1},
                          text_of("it does not convert to {}; take real() or abs()", dtype));
  }
  const bool is_below_one = trace.node(id).is_below_one;
  const std::string bounded =
      is_below_one ? detail::fusion::code_to_stay_below_one(trace.node(id).held_type(), dtype) : "";
  const std::string code =
      text_of("weft::{}<{}>({})", x.dtype() == dtype ? "detail::round_held" : "cast",
              cpp_name_of(dtype), bounded.empty() ? "$0" : bounded);
  return trace.value(trace.add({Op::pointwise,
                                dtype,
                                false,
                                x.rank(),
                                "cast",
                                code,
                                {id},
                                {},
                                0,
                                is_below_one && detail::kind_of(dtype) == detail::Kind::floating}));
}

Value bit_cast(const Value& x, DType dtype) {
  Trace& trace = Trace::for_operation("bit_cast");
  const int id = trace.id_of(x);
  detail::check_dtype("bit_cast", dtype);
  if (size_of(x.dtype()) != size_of(dtype)) {
    trace.refuse_operands({&id, 1},
                          text_of("it cannot become {}: they must be of one size", dtype));
  }
  return trace.value(trace.add(
      {Op::pointwise,
       dtype,
       false,
       x.rank(),
       "bit_cast",
       text_of("weft::detail::stored_bits<{}, {}>($0)", cpp_name_of(dtype), cpp_name_of(x.dtype())),
       {id},
       {}}));
}

Value call(std::string_view entry, std::string_view source, const std::vector<Value>& arguments) {
  // Its arguments and a result must fit in one kernel.
  constexpr int most_arguments = 16;
  Trace& trace = Trace::for_operation("call");
  const auto user = std::make_shared<const detail::UserSource>("call", entry, source);
  if (arguments.empty() || arguments.size() > most_arguments) {
    detail::refuse(detail::fusion::fusion_name, "call: {} has {}, but must have from 1 to {}",
                   entry, detail::counted(std::ssize(arguments), "argument"), most_arguments);
  }
  std::vector<int> ids;
  std::vector<std::string> places;
  int rank = 0;
  for (const Value& argument : arguments) {
    places.push_back(text_of("${}", ids.size()));
    ids.push_back(trace.id_of(argument));
    rank = std::max(rank, argument.rank());
  }
  const DType type = trace.promoted(ids);
  const std::string scope = detail::fusion::scope_of_source(trace.add_source(*user));
  const std::string_view held = cpp_name_of(detail::compute_dtype(type));
  std::string code;
  if (user->takes_only_t) {
    for (int& id : ids) {
      id = trace.convert(id, type);
    }
    code = text_of("weft::cast<{0}>({1}::{2}<{0}>({3}))", held, scope, entry,
                   detail::joined(places, ", "));
  } else {
    const int number = trace.add_call({user, type, static_cast<int>(ids.size())});
    for (int position = 0; position < std::ssize(ids); ++position) {
      trace.require({detail::fusion::ScalarRule::Kind::fits_parameter, ids[position], "", type,
                     number, position});
    }
    code = text_of("weft::detail::call_entry<{}, {}>({})", detail::fusion::adapter_of_call(number),
                   held, detail::joined(places, ", "));
  }
  return trace.value(
      trace.add({Op::pointwise, type, false, rank, "call of " + user->entry, code, ids, {}}));
}

FloatInfo finfo(DType dtype) {
  detail::check_dtype("finfo", dtype);
  if (detail::kind_of(dtype) < detail::Kind::floating) {
    detail::refuse("finfo", "{} is not a float", dtype);
  }
  const detail::FloatLimits& limits = detail::info_of(dtype).limits;
  return {limits.max, limits.smallest_normal, limits.epsilon};
}

}  // namespace weft
