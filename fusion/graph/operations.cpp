#include "fusion/graph/operations.hpp"

#include <algorithm>
#include <array>

#include "core/support/among.hpp"
#include "core/support/text.hpp"
#include "weft/device/prelude/fused_operations.hpp"

namespace weft::detail::fusion {
namespace {

#define WEFT_OP_ID(name) OpId::name,

constexpr Kind highest_kind_of(std::string_view function) {
  return is_among(function, {WEFT_FOR_COMPLEX_FUNCTIONS(WEFT_NAME_OF)}) ? Kind::complex
                                                                        : Kind::floating;
}

constexpr bool rounds(OpId id) {
  return is_among(id, {WEFT_FOR_ROUNDING_FUNCTIONS(WEFT_OP_ID)});
}

constexpr Cost cost_of_math(OpId id) {
  using enum OpId;
  if (is_among(id, {erf, erfc, erfcinv, erfcx, erfinv, exp, exp2, expm1, log, log10, log1p, log2,
                    logb, tanh, atanh, sigmoid, silu, gelu, gelu_tanh})) {
    return Cost::transcendental;
  }
  return rounds(id) ? Cost::cheap : Cost::lengthy;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, types and operators.
// clang-format off

/// An Evaluator whose operands are a, b and c, of the given type.
#define WEFT_ON(Type, ...)                                      \
  [](Number first, Number second, Number third) -> Number {     \
    [[maybe_unused]] const auto a = static_cast<Type>(first);   \
    [[maybe_unused]] const auto b = static_cast<Type>(second);  \
    [[maybe_unused]] const auto c = static_cast<Type>(third);   \
    return __VA_ARGS__;                                         \
  }
#define WEFT_ON_BOTH(...) WEFT_ON(double, __VA_ARGS__), WEFT_ON(i64, __VA_ARGS__)
#define WEFT_EXACTLY(...) WEFT_ON(Number, __VA_ARGS__), WEFT_ON(Number, __VA_ARGS__)

/// The leading columns of a function that the device headers define under the same name.
#define WEFT_FUNCTION(name, typing) \
  OpId::name, #name, typing, Kind::boolean, highest_kind_of(#name), {"weft::" #name "($*)"}
#define WEFT_MATH(name)                                                             \
  {WEFT_FUNCTION(name, rounds(OpId::name) ? Typing::rounding : Typing::floating),   \
   WEFT_ON(double, weft::name(a)), nullptr, cost_of_math(OpId::name)},
#define WEFT_PREDICATE(name)                                                        \
  {WEFT_FUNCTION(name, Typing::predicate), WEFT_ON(double, weft::name(a)), nullptr, \
   Cost::cheap, false, OpId::name == OpId::signbit},
#define WEFT_OF_FLOATS(name) WEFT_FUNCTION(name, Typing::floating), WEFT_ON(double, weft::name(a, b))
#define WEFT_OF_NUMBERS(name) WEFT_FUNCTION(name, Typing::same), WEFT_ON_BOTH(weft::name(a, b))
// A sum or a product of bools is cast back to one, which makes them "or" and "and".
#define WEFT_ARITHMETIC(id, symbol, lowest)                                                \
  {OpId::id, #symbol, Typing::same, lowest, Kind::complex,                                 \
   {"$0 " #symbol " $1", "weft::detail::wrapping($0) " #symbol " weft::detail::wrapping($1)"}, \
   WEFT_ON(double, a symbol b), WEFT_ON(i64, static_cast<i64>(wrapping(a) symbol wrapping(b)))}
#define WEFT_COMPARISON(id, symbol, highest)                                          \
  {OpId::id, #symbol, Typing::comparison, Kind::boolean, highest,                     \
   {"$0 " #symbol " $1", "weft::detail::ordered($0, $1) " #symbol " weft::detail::ordered($1, $0)"}, \
   WEFT_EXACTLY(a symbol b), Cost::cheap, true}
#define WEFT_INFIX(id, symbol, typing, highest, Type) \
  {OpId::id, #symbol, typing, Kind::boolean, highest, {"$0 " #symbol " $1"}, nullptr, WEFT_ON(Type, a symbol b)}
#define WEFT_SHIFT(id, symbol)                                                                \
  {OpId::id, #symbol, Typing::shift, Kind::integer, Kind::integer, {"weft::detail::" #id "($*)"}, \
   nullptr, WEFT_ON(i64, detail::id(a, b))}
#define WEFT_STATED(id, name, code) OpId::id, name, Typing::stated, Kind::boolean, Kind::complex, {code}

constexpr Operation operation_rows[] = {
    WEFT_FOR_UNARY_FUNCTIONS(WEFT_MATH)
    WEFT_MATH(sigmoid) WEFT_MATH(silu) WEFT_MATH(gelu) WEFT_MATH(gelu_tanh)
    WEFT_FOR_PREDICATES(WEFT_PREDICATE)
    {WEFT_OF_FLOATS(atan2)},
    {WEFT_OF_FLOATS(fdim)},
    {WEFT_OF_FLOATS(hypot)},
    {WEFT_OF_FLOATS(copysign), nullptr, Cost::cheap, false, true},
    {OpId::nextafter, "nextafter", Typing::floating, Kind::boolean, Kind::floating,
     {"weft::nextafter($*)", nullptr, nullptr,
      "weft::nextafter(weft::detail::round_held<$T>($0), weft::detail::round_held<$T>($1))"},
     WEFT_ON(double, weft::nextafter(a, b)), nullptr, Cost::cheap, true},
    {WEFT_OF_NUMBERS(fmax)},
    {WEFT_OF_NUMBERS(fmin)},
    {WEFT_OF_NUMBERS(maximum)},
    {WEFT_OF_NUMBERS(minimum)},
    {WEFT_OF_NUMBERS(pow), Cost::lengthy},
    {WEFT_OF_NUMBERS(fmod), Cost::cheap, true},
    {WEFT_OF_NUMBERS(trunc_divide), Cost::cheap, true},
    {WEFT_OF_NUMBERS(floor_divide), Cost::lengthy, true},
    {WEFT_OF_NUMBERS(remainder), Cost::lengthy, true},
    {WEFT_FUNCTION(fma, Typing::floating), WEFT_ON(double, weft::fma(a, b, c))},
    {WEFT_FUNCTION(lerp, Typing::floating), WEFT_ON(double, weft::lerp(a, b, c))},
    {OpId::where, "where", Typing::selection, Kind::boolean, Kind::complex, {"$0 ? $1 : $2"},
     WEFT_EXACTLY(a != 0 ? b : c)},

    {WEFT_FUNCTION(abs, Typing::component), WEFT_ON_BOTH(weft::abs(a))},
    {OpId::real, "real", Typing::component, Kind::boolean, Kind::complex,
     {"$0", nullptr, "$0.real()"}, WEFT_EXACTLY(a)},
    {OpId::imag, "imag", Typing::component, Kind::boolean, Kind::complex,
     {"0", nullptr, "$0.imag()"}, WEFT_EXACTLY(0)},
    {OpId::conj, "conj", Typing::same, Kind::boolean, Kind::complex,
     {"$0", nullptr, "weft::conj($0)"}, WEFT_EXACTLY(a)},
    {OpId::arg, "arg", Typing::component, Kind::floating, Kind::complex,
     {"weft::atan2(0, $0)", nullptr, "weft::arg($0)"}},
    {OpId::make_complex, "make_complex", Typing::complex, Kind::boolean, Kind::floating,
     {"weft::complex<weft::detail::Plain<decltype($0)>>($*)"}},

    WEFT_ARITHMETIC(add, +, Kind::boolean),
    WEFT_ARITHMETIC(subtract, -, Kind::integer),
    WEFT_ARITHMETIC(multiply, *, Kind::boolean),
    {OpId::divide, "/", Typing::floating, Kind::boolean, Kind::complex, {"$0 / $1"}, WEFT_ON(double, a / b)},
    {OpId::modulo, "%", Typing::same, Kind::boolean, Kind::floating, {"weft::remainder($*)"},
     WEFT_ON_BOTH(weft::remainder(a, b)), Cost::lengthy, true},
    {OpId::negate, "unary -", Typing::same, Kind::integer, Kind::complex,
     {"-$0", "weft::detail::wrapping_negate($0)"}, WEFT_ON(double, -a), WEFT_ON(i64, wrapping_negate(a))},
    WEFT_COMPARISON(equal, ==, Kind::complex),
    WEFT_COMPARISON(not_equal, !=, Kind::complex),
    WEFT_COMPARISON(less, <, Kind::floating),
    WEFT_COMPARISON(less_equal, <=, Kind::floating),
    WEFT_COMPARISON(greater, >, Kind::floating),
    WEFT_COMPARISON(greater_equal, >=, Kind::floating),
    WEFT_INFIX(logical_and, &&, Typing::logic, Kind::floating, bool),
    WEFT_INFIX(logical_or, ||, Typing::logic, Kind::floating, bool),
    {OpId::logical_not, "unary !", Typing::logic, Kind::boolean, Kind::floating, {"!$0"},
     nullptr, WEFT_ON(bool, !a)},
    WEFT_INFIX(bit_and, &, Typing::same, Kind::integer, i64),
    WEFT_INFIX(bit_or, |, Typing::same, Kind::integer, i64),
    WEFT_INFIX(bit_xor, ^, Typing::same, Kind::integer, i64),
    {OpId::bit_not, "unary ~", Typing::same, Kind::boolean, Kind::integer,
     {"$0 ^ static_cast<decltype($0)>(-1)"}, nullptr, WEFT_ON(i64, ~a)},
    WEFT_SHIFT(shift_left, <<),
    WEFT_SHIFT(shift_right, >>),

    {WEFT_STATED(convert, "convert", "weft::cast<$T>($0)"), WEFT_EXACTLY(a)},
    {WEFT_STATED(cast, "cast", "weft::cast<$T>($0)")},
    {WEFT_STATED(recast, "cast", "weft::detail::round_held<$T>($0)")},
    {WEFT_STATED(power_below, "cast", "weft::cast<$T>($0, weft::Rounding::down)")},
    {WEFT_STATED(power_above, "cast", "weft::cast<$T>($0, weft::Rounding::up)")},
    {WEFT_STATED(overflow, "cast", "weft::cast_nonsaturating<$T>($0)")},
    {WEFT_STATED(round_at_random, "cast", "weft::detail::round_at_random<$F::format>(weft::detail::round_to_odd($0), $1)")},
    {WEFT_STATED(pack_pair, "bit_cast", "weft::detail::packed_pair<$F>($*)")},
    {WEFT_STATED(reciprocal_of_power, "/", "weft::detail::reciprocal_of_power($0)")},
    {WEFT_STATED(bit_cast, "bit_cast", "weft::detail::stored_bits<$T, $F>($0)")},
    {WEFT_STATED(round_scalar, "round_scalar", "weft::detail::round_scalar<$T>($0)")},
    {WEFT_STATED(keep_tie, "round_scalar", "$0 == $1 ? $1 : $2")},
    {WEFT_STATED(uniform, "uniform", "weft::detail::uniform_from($*)")},
    {OpId::softmax_weight, "softmax", Typing::floating, Kind::boolean, Kind::floating,
     {"weft::detail::weight_of<false>($0)"}, WEFT_ON(double, weft::exp(a)), nullptr, Cost::transcendental},
    {WEFT_STATED(reciprocal, "/", "weft::detail::reciprocal_to_divide_by($0)"), WEFT_ON(double, 1 / a)},
    {WEFT_STATED(quick_quotient, "/", "weft::detail::quick_quotient($*, is_exact)"), WEFT_ON(double, a / b)},
    {WEFT_STATED(ranking_key, "topk", "weft::detail::ranking_key($0)")},
    {WEFT_STATED(identity, "identity", "$0")},
};

// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

constexpr auto by_id = [] {
  std::array<Operation, static_cast<int>(OpId::count)> table{};
  for (const Operation& row : operation_rows) {
    table.at(static_cast<int>(row.id)) = row;
  }
  return table;
}();
static_assert(std::size(operation_rows) == by_id.size() &&
                  std::ranges::none_of(by_id,
                                       [](const Operation& row) { return row.name.empty(); }),
              "each operation needs exactly one row");

}  // namespace

std::span<const Operation> all_operations() {
  return by_id;
}

}  // namespace weft::detail::fusion
