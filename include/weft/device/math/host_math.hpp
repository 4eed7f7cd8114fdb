// CPU forms of the functions that the C library lacks, or has only as calls that stop a loop from
// vectorising. The float ones have no branches. Polynomials are minimax fits on the stated ranges.
#pragma once

#include "weft/device/numbers/float_formats.hpp"

namespace weft::detail::host_math {

/// Evaluates a polynomial whose coefficients are given with the constant term first.
template <class T, class... Rest>
inline T polynomial(T x, T constant, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return constant;
  } else {
    return constant + (x * polynomial(x, rest...));
  }
}

// These add up to ln 2. The first has few enough bits that its product with an exponent is exact.
inline constexpr float ln2_high = 0.693359375F;
inline constexpr float ln2_low = -2.12194440e-4F;

inline float exp(float x) {
  x = blend(x < -104.F, -104.F, blend(x > 89.F, 89.F, x));
  // Adding this leaves n, the nearest integer, in the low bits, with two exponents' biases added.
  constexpr float rounder = 0x1.8p23F + (2 * 127);
  const float rounded = (x * 1.44269504F) + rounder;
  // A program that is built with -ffast-math would drop a subtraction of the floats.
  const auto n =
      static_cast<float>(static_cast<i32>(bit_cast<u32>(rounded) - bit_cast<u32>(rounder)));
  const float r = (x - (n * ln2_high)) - (n * ln2_low);
  // `tail` fits (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2.
  const float tail =
      polynomial(r, 0.49999994F, 0.166665211F, 0.0416683815F, 0.00836872775F, 0.00138152647F);
  // 2^n is applied as two factors, since it may be out of range by itself.
  const u32 first = bit_cast<u32>(rounded) >> 1 << 23;
  const u32 second = (bit_cast<u32>(rounded) << 23) - first;
  return (1 + (r + (r * r * tail))) * bit_cast<float>(first) * bit_cast<float>(second);
}

inline float log(float x) {
  const bool subnormal = x < 0x1p-126F;
  // x = 2^exponent * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  constexpr u32 sqrt_half = 0x3f3504f3;
  const u32 shifted = bit_cast<u32>(blend(subnormal, x * 0x1p24F, x)) - sqrt_half;
  const auto exponent =
      static_cast<float>((static_cast<i32>(shifted) >> 23) - (subnormal ? 24 : 0));
  const float f = bit_cast<float>((shifted & 0x7fffff) + sqrt_half) - 1;
  // log(1 + f) = 2 atanh(s), arranged so that the largest term, f, is exact.
  const float s = f / (2 + f);
  const float series = s * s * polynomial(s * s, 2.F / 3, 2.F / 5, 2.F / 7, 2.F / 9);
  const float half_square = 0.5F * f * f;
  const float small_terms = (s * (half_square + series)) + (exponent * ln2_low);
  const float result = (exponent * ln2_high) + (f - (half_square - small_terms));
  const float special = blend(x == 0, -__builtin_inff(), blend(x < 0, __builtin_nanf(""), x));
  return blend(bit_cast<u32>(x) - 1 < float_infinity - 1, result, special);
}

inline float tanh(float x) {
  const float a = __builtin_fabsf(x);
  // `tail` fits (tanh(a) / a - 1) / a^2 for a <= 0.625.
  const float tail =
      polynomial(a * a, -0.333332837F, 0.133314908F, -0.0537434965F, 0.0206505861F, -0.0057170447F);
  const float far = 1 - (2 / (host_math::exp(2 * blend(a > 10, 10.F, a)) + 1));
  return __builtin_copysignf(blend(a < 0.625F, a + (a * (a * a * tail)), far), x);
}

inline float erf(float x) {
  const float a = __builtin_fabsf(x);
  // `tail` fits erf(a) / a - 1 for a <= 1.
  const float tail = polynomial(a * a, 0.128379166F, -0.37612626F, 0.112836003F, -0.0268544443F,
                                0.00518953567F, -0.000802084222F, 7.88912294e-05F);
  // `log_rest` fits log(erfc(a)) for a from 1 to 4, past which erf rounds to 1.
  const float log_rest =
      polynomial(blend(a > 4, 4.F, a) - 1, -1.84960556F, -2.63896728F, -0.843111455F,
                 -0.0415420681F, 0.0100007635F, -0.00196583732F, 0.000268137228F, -1.8048795e-05F);
  return __builtin_copysignf(blend(a < 1, a + (a * tail), 1 - host_math::exp(log_rest)), x);
}

inline constexpr double sqrt_pi = 1.7724538509055160273;

/// Returns exp(x^2) erfc(x).
inline double erfcx(double x) {
  if (x > 25) {
    // erfc is about to underflow here, so this uses the asymptotic series.
    return polynomial(-0.5 / x / x, 1., 1., 3., 15., 105., 945., 10395., 135135.) / sqrt_pi / x;
  }
  if (x < -27) {
    return __builtin_inf();
  }
  // The last factor corrects for the rounding error of x^2, which exp would magnify.
  const double square = x * x;
  return __builtin_exp(square) * __builtin_erfc(x) * (1 + __builtin_fma(x, x, -square));
}

/// Returns the x >= 0 with erf(x) = y and erfc(x) = rest. The smaller one carries the precision.
inline double invert_erf(double y, double rest) {
  if (!(rest > 0)) {
    return rest == 0 ? __builtin_inf() : __builtin_nan("");
  }
  const double log_rest = __builtin_log(rest);
  double x = y < 0.5 ? y * sqrt_pi / 2 : __builtin_sqrt(-log_rest);
  for (int step = 0; step < 7; ++step) {
    if (y < 0.5) {
      x -= (__builtin_erf(x) - y) * (sqrt_pi / 2) * __builtin_exp(x * x);
    } else {
      // Newton's method on log(erfc(x)), which is nearly a parabola and never underflows.
      const double scaled = erfcx(x);
      x += (__builtin_log(scaled) - (x * x) - log_rest) * (sqrt_pi / 2) * scaled;
    }
  }
  return x;
}

inline double erfinv(double y) {
  return __builtin_copysign(invert_erf(__builtin_fabs(y), 1 - __builtin_fabs(y)), y);
}

inline double erfcinv(double rest) {
  return rest <= 1 ? invert_erf(1 - rest, rest) : -invert_erf(rest - 1, 2 - rest);
}

}  // namespace weft::detail::host_math
