// The pointwise operations on a Value.
#include "api/values/derivatives.hpp"
#include "core/dtype_names.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/trace.hpp"
#include "jit/tokens.hpp"

namespace weft {
namespace {

using detail::Trace;
using detail::fusion::OpId;

Value apply_operation(OpId op, std::initializer_list<Value> operands) {
  Trace& trace = Trace::for_operation(operation_of(op).name);
  std::vector<int> ids;
  for (const Value& operand : operands) {
    ids.push_back(trace.id_of(operand));
  }
  return trace.value(trace.pointwise(op, ids));
}

}  // namespace

Value Value::from_constant(const Operand& scalar) {
  Trace& trace = Trace::current("constant");
  return trace.value(trace.constant(scalar));
}

Value Value::apply(const char* symbol, std::initializer_list<Value> operands) {
  return apply_operation(
      std::ranges::find(detail::fusion::all_operations(), symbol, &detail::fusion::Operation::name)
          ->id,
      operands);
}

// clang-format off
#define WEFT_UNARY(name) Value name(const Value& x) { return apply_operation(OpId::name, {x}); }
#define WEFT_BINARY(name) \
  Value name(const Value& a, const Value& b) { return apply_operation(OpId::name, {a, b}); }
#define WEFT_TERNARY(name) Value name(const Value& a, const Value& b, const Value& c) { \
  return apply_operation(OpId::name, {a, b, c}); }
// clang-format on
WEFT_FOR_UNARY_VALUE_FUNCTIONS(WEFT_UNARY)
WEFT_FOR_BINARY_VALUE_FUNCTIONS(WEFT_BINARY)
WEFT_FOR_TERNARY_VALUE_FUNCTIONS(WEFT_TERNARY)
#undef WEFT_UNARY
#undef WEFT_BINARY
#undef WEFT_TERNARY

Value clamp(const Value& x, const Value& low, const Value& high) {
  const Trace::Composite composite("clamp");
  const Value raised = maximum(x, low);
  const Value result = minimum(raised, high);
  if (detail::kind_of(result.dtype()) != detail::Kind::floating) {
    return result;
  }
  // As in PyTorch, and unlike `maximum`, `x` gets the whole gradient where it equals a bound.
  const Value is_within = x >= low && raised <= high;
  const Value is_raised = x < low && raised < high;
  const Value is_lowered = raised > high;
  return detail::with_derivatives(result, {x, low, high}, {is_within, is_raised, is_lowered});
}

Value detach(const Value& x) {
  return detail::with_derivatives(x, {}, {});
}

Value detail::with_derivatives(const Value& result, const Values& arguments,
                               const Values& derivatives) {
  Values pairs;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    pairs.insert(pairs.end(), {arguments[i], derivatives.at(i)});
  }
  return Trace::current("derivative").derive(result, {fusion::Derived::Kind::partials}, pairs);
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
  int rank = 0;
  for (const Value& argument : arguments) {
    ids.push_back(trace.id_of(argument));
    rank = std::max(rank, argument.rank());
  }
  const DType type = trace.promoted(ids);
  using detail::fusion::Cost;
  const bool is_slow = detail::may_mention(
      user->text,
      {"exp", "expf", "log", "logf", "erf", "erff", "tanh", "tanhf", "sigmoid", "silu", "gelu"});
  detail::fusion::UserCall op{trace.add_source(*user), user->entry, -1,
                              is_slow ? Cost::transcendental : Cost::cheap};
  if (user->takes_only_t) {
    for (int& id : ids) {
      id = trace.convert(id, type);
    }
  } else {
    op.call = trace.add_call({user, type, static_cast<int>(ids.size())});
    for (int position = 0; position < std::ssize(ids); ++position) {
      trace.require({detail::fusion::ScalarRule::Kind::fits_parameter, ids[position], "", type,
                     op.call, position});
    }
  }
  return trace.value(trace.wrapped(trace.add({op, type, rank, ids})));
}

Value call(std::string_view entry, std::string_view source, const Values& arguments,
           const Values& derivatives) {
  if (derivatives.size() != arguments.size()) {
    detail::refuse(detail::fusion::fusion_name, "call: {} has {}, but {}", entry,
                   detail::counted(std::ssize(arguments), "argument"),
                   detail::counted(std::ssize(derivatives), "derivative"));
  }
  return detail::with_derivatives(call(entry, source, arguments), arguments, derivatives);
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
