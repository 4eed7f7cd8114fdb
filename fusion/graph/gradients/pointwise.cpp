// The derivative of each operation in the table. Ties and edges are as in PyTorch.
//
// The switch has no default, so the compiler names any operation that lacks a derivative. In it,
// `g` is the result's gradient, `y` the result, and `a`, `b` and `c` the operands.
#include <array>
#include <numbers>

#include "fusion/graph/gradients/reverse.hpp"

namespace weft::detail::fusion {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;
using std::numbers::sqrt2;

/// Returns the derivative of lgamma. It is made of other operations, so it has derivatives too.
Value digamma(const Value& x) {
  constexpr int steps = 10;
  constexpr std::array series = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                 1.0 / 252, -1.0 / 120,     1.0 / 12};
  // The series holds for large arguments, which a reflection and then some steps of 1 lead to.
  const Value is_reflected = x < 0;
  const Value start = where(is_reflected, 1 - x, x);
  const Value large = start + steps;
  const Value inverse_square = 1 / (large * large);
  Value tail = 0;
  for (const double coefficient : series) {
    tail = (tail + coefficient) * inverse_square;
  }
  Value total = log(large) - 0.5 / large - tail;
  for (int step = steps - 1; step >= 0; --step) {
    total -= 1 / (start + step);
  }
  const Value phase = where(is_reflected, x - rint(x), 0.25);
  return where(is_reflected, total - pi / tan(pi * phase), total);
}

Value slope_of_gelu(const Value& x) {
  return 0.5 + 0.5 * erf(x * (1 / sqrt2)) + x * exp(-0.5 * x * x) * (inv_sqrtpi / sqrt2);
}

Value slope_of_gelu_tanh(const Value& x) {
  constexpr double linear = 2 * sqrt2 * inv_sqrtpi;
  constexpr double cubic = 0.044715 * linear;
  const Value square = x * x;
  const Value gate = sigmoid(x * (linear + cubic * square));
  return gate + x * gate * (1 - gate) * (linear + (3 * cubic) * square);
}

Value pull_through_pow(const Step& step, int operand) {
  const Value base = step.operand(0);
  const Value exponent = step.operand(1);
  if (operand == 1) {
    return step.gradient * step.result * log(where(base == 0 && exponent >= 0, 1, base));
  }
  if (constant_of(step.trace.graph(), step.node.operands[1]) == 2) {
    return step.gradient * (2 * base);
  }
  // Any other power would make 0 times infinity of a base of 0.
  return step.gradient * (exponent * pow(base, where(exponent == 0, 0, exponent - 1)));
}

}  // namespace

// NOLINTNEXTLINE(readability-function-cognitive-complexity): it is a table.
std::optional<Value> pull_through_pointwise(const Step& step, int operand) {
  const int last = static_cast<int>(step.node.operands.size()) - 1;
  const Value& g = step.gradient;
  const Value& y = step.result;
  const Value a = step.operand(0);
  const Value b = step.operand(std::min(1, last));
  const Value c = step.operand(last);
  const bool is_first = operand == 0;
  const Value& own = is_first ? a : b;
  const Value& other = is_first ? b : a;

  using Id = OpId;
  // clang-format off
  switch (step.node.op.as<Pointwise>().id) {
    case Id::add: case Id::cast: case Id::conj: case Id::convert: case Id::identity: case Id::real:
    case Id::overflow: case Id::power_above: case Id::power_below: case Id::round_at_random:
    case Id::recast:     return g;
    case Id::negate:     return -g;
    case Id::subtract:   return is_first ? g : -sum_back(g, b);
    case Id::multiply:   return g * other;
    case Id::divide:     return is_first ? g / b : -sum_back(g * y, b) / b;
    case Id::fma:        return operand == 2 ? g : g * other;
    case Id::lerp:       return g * (operand == 2 ? b - a : (is_first ? 1 - c : c));
    case Id::where:      return operand == 1 ? where(a, g, 0) : where(a, 0, g);

    case Id::abs:
    case Id::fabs:       return where(a > 0, g, where(a < 0, -g, 0));
    case Id::copysign:   return is_first ? std::optional(where(a == 0, 0, g * detach(y / a))) : std::nullopt;
    case Id::nextafter:  return is_first ? std::optional(where(a != b, g, 0)) : std::nullopt;
    case Id::maximum:    return where(own < other, 0, where(a == b, 0.5 * g, g));
    case Id::minimum:    return where(own > other, 0, where(a == b, 0.5 * g, g));
    case Id::fmax:       return where((a >= b || isnan(b)) == is_first, g, 0);
    case Id::fmin:       return where((a <= b || isnan(b)) == is_first, g, 0);
    case Id::fdim:       return where(a > b, is_first ? g : -g, 0);
    case Id::fmod:       return is_first ? g : -g * trunc_divide(a, b);
    case Id::modulo:
    case Id::remainder:  return is_first ? g : -g * floor_divide(a, b);

    case Id::sqrt:       return g / (2 * y);
    case Id::rsqrt:      return -0.5 * g * y * y * y;
    case Id::cbrt:       return g / (3 * y * y);
    case Id::hypot:      return g * (own / y);
    case Id::pow:        return pull_through_pow(step, operand);
    case Id::softmax_weight:
    case Id::exp:        return g * y;
    case Id::exp2:       return g * y * std::numbers::ln2;
    case Id::expm1:      return g * exp(a);
    case Id::log:        return g / a;
    case Id::log2:       return g / (a * std::numbers::ln2);
    case Id::log10:      return g / (a * std::numbers::ln10);
    case Id::log1p:      return g / (1 + a);

    case Id::sin:        return g * cos(a);
    case Id::cos:        return -g * sin(a);
    case Id::tan:        return g * (1 + y * y);
    case Id::asin:       return g * rsqrt((1 - a) * (1 + a));
    case Id::acos:       return -g * rsqrt((1 - a) * (1 + a));
    case Id::atan:       return g / (1 + a * a);
    case Id::atan2:      return g * (is_first ? b : -a) / where(a == 0 && b == 0, 1, a * a + b * b);
    case Id::sinh:       return g * cosh(a);
    case Id::cosh:       return g * sinh(a);
    case Id::tanh:       return g * (1 - y * y);
    case Id::asinh:      return g * rsqrt(a * a + 1);
    case Id::acosh:      return g * rsqrt((a - 1) * (a + 1));
    case Id::atanh:      return g / ((1 - a) * (1 + a));

    case Id::erf:        return g * exp(-a * a) * (2 * inv_sqrtpi);
    case Id::erfc:       return g * exp(-a * a) * (-2 * inv_sqrtpi);
    case Id::erfcx:      return g * (2 * a * y - 2 * inv_sqrtpi);
    case Id::erfinv:     return g * exp(y * y) * (0.5 / inv_sqrtpi);
    case Id::erfcinv:    return g * exp(y * y) * (-0.5 / inv_sqrtpi);
    case Id::lgamma:     return g * digamma(a);
    case Id::tgamma:     return g * y * digamma(a);
    case Id::sigmoid:    return g * y * (1 - y);
    case Id::silu:       return g * sigmoid(a) * (1 + a * (1 - sigmoid(a)));
    case Id::gelu:       return g * slope_of_gelu(a);
    case Id::gelu_tanh:  return g * slope_of_gelu_tanh(a);

    // These are constant between their jumps.
    case Id::arg: case Id::ceil: case Id::floor: case Id::floor_divide: case Id::imag: case Id::logb:
    case Id::nearbyint: case Id::rint: case Id::round: case Id::trunc: case Id::trunc_divide:
      return std::nullopt;

    // No gradient reaches these. They take or give no real floats, serve only a comparison or a
    // scalar, or are added while a graph is scheduled.
    case Id::bit_and: case Id::bit_not: case Id::bit_or: case Id::bit_xor: case Id::count:
    case Id::equal: case Id::greater: case Id::greater_equal: case Id::isfinite: case Id::isinf:
    case Id::isnan: case Id::keep_tie: case Id::less: case Id::less_equal: case Id::logical_and:
    case Id::logical_not: case Id::logical_or: case Id::make_complex: case Id::not_equal:
    case Id::quick_quotient: case Id::ranking_key: case Id::reciprocal: case Id::round_scalar:
    case Id::shift_left: case Id::shift_right: case Id::signbit: case Id::uniform:
    case Id::pack_pair: case Id::reciprocal_of_power:

    case Id::bit_cast:   break;
  }
  // clang-format on
  throw Obstacle(step.node.name() + " has no derivative");
}

}  // namespace weft::detail::fusion
