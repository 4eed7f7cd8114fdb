// The functions of <cmath> and the common activations, with one meaning under every compiler.
// Narrow floats compute in `float`, and so do integers but for the functions that round.
#pragma once

#include "weft/device/math/complex_math.hpp"
#include "weft/device/numbers/cast.hpp"

namespace weft {
namespace detail {

template <class... Types>
using Floating = Conditional<is_one_of<double, Types...>, double, float>;

/// Returns the neighbour of `from` among the values of the narrow float `T`, on the side of `to`.
template <class T>
WEFT_INLINE float next_small_float(T from, T to) {
  using Layout = LayoutOf<T::format>;
  const float a = from;
  const float b = to;
  if (a == b || libm::isnan(a) || libm::isnan(b)) {
    return a == b ? b : a + b;
  }
  if constexpr (is_same<T, e8m0>) {
    return a < b ? 2 * a : a / 2;
  }
  const u32 sign = (a == 0 ? b : a) < 0 ? Layout::sign : 0;
  const u32 magnitude =
      (from.bits() & (Layout::sign - 1)) + (a == 0 || (a < b) == (a > 0) ? 1 : -1);
  const bool is_signed = Layout::has_negative_zero || magnitude != 0;
  return T::from_bits(static_cast<typename T::Bits>(magnitude | (is_signed ? sign : 0)));
}

/// Returns 1 / (1 + x) where x is not negative, to one unit in the last place on GPUs where that is
/// much cheaper than rounding.
template <class T>
WEFT_INLINE T near_reciprocal_of_one_plus(T x) {
  if constexpr (has_approximate_instructions && is_same<T, float>) {
    // The instruction flushes subnormal results. A quarter of the sum has none.
    return reciprocal_instruction(libm::fma(x, 0.25F, 0.25F)) * 0.25F;
  } else {
    return 1 / (1 + x);
  }
}

/// Returns the logarithm to base 2 of the standard normal distribution function at `-distance`. It
/// is a minimax fit whose power of 2 is within 4.5e-8, and it falls without end, so needs no clamp.
WEFT_INLINE float log2_of_normal_tail(float distance) {
  constexpr float terms[] = {-2.83455233e-6F, 3.93734845e-5F, -1.86160993e-4F,
                             -1.36980496e-4F, 7.06347404e-3F, -5.24962135e-2F,
                             -0.45920819F,    -1.15110517F,   -1};
  float sum = terms[0];
  WEFT_UNROLL
  for (int i = 1; i < 9; ++i) {
    sum = libm::fma(sum, distance, terms[i]);
  }
  return sum;
}

}  // namespace detail

#define WEFT_UNARY(name)                                            \
  template <detail::Real T>                                         \
  WEFT_INLINE detail::Floating<T> name(T x) {                       \
    return detail::libm::name(static_cast<detail::Floating<T>>(x)); \
  }
WEFT_FOR_UNARY_FUNCTIONS(WEFT_UNARY)
#undef WEFT_UNARY

// Rounding returns an integer unchanged, since a float might not hold it.
#define WEFT_ROUNDING(name)                                                                    \
  template <detail::Real T>                                                                    \
    requires(detail::is_integer<T> || detail::is_small_integer<T> || detail::is_same<T, bool>) \
  WEFT_INLINE T name(T x) {                                                                    \
    return x;                                                                                  \
  }
WEFT_FOR_ROUNDING_FUNCTIONS(WEFT_ROUNDING)
#undef WEFT_ROUNDING

#define WEFT_BINARY(name)                                            \
  template <detail::Real A, detail::Real B>                          \
  WEFT_INLINE detail::Floating<A, B> name(A a, B b) {                \
    using T = detail::Floating<A, B>;                                \
    return detail::libm::name(static_cast<T>(a), static_cast<T>(b)); \
  }
WEFT_FOR_BINARY_FUNCTIONS(WEFT_BINARY)
#undef WEFT_BINARY

/// Steps to the next value of the narrow float, and not to the next `float`.
template <detail::Format F>
WEFT_INLINE float nextafter(detail::storage::SmallFloat<F> from,
                            detail::storage::SmallFloat<F> to) {
  return detail::next_small_float(from, to);
}

#define WEFT_PREDICATE(name)                                        \
  template <detail::Real T>                                         \
  WEFT_INLINE bool name(T x) {                                      \
    return detail::libm::name(static_cast<detail::Floating<T>>(x)); \
  }
WEFT_FOR_PREDICATES(WEFT_PREDICATE)
#undef WEFT_PREDICATE

#define WEFT_COMPLEX(name) using detail::complex_numbers::name;
WEFT_FOR_COMPLEX_FUNCTIONS(WEFT_COMPLEX)
#undef WEFT_COMPLEX

template <detail::Real A, detail::Real B, detail::Real C>
WEFT_INLINE detail::Floating<A, B, C> fma(A a, B b, C c) {
  using T = detail::Floating<A, B, C>;
  return detail::libm::fma(static_cast<T>(a), static_cast<T>(b), static_cast<T>(c));
}

/// Interpolates from `from` to `to`. The result is exact where `weight` is 0 or 1.
template <detail::Real A, detail::Real B, detail::Real C>
WEFT_INLINE detail::Floating<A, B, C> lerp(A from, B to, C weight) {
  using T = detail::Floating<A, B, C>;
  const auto t = static_cast<T>(weight);
  const T distance = static_cast<T>(to) - static_cast<T>(from);
  const bool is_near_start = t < static_cast<T>(0.5);
  return detail::blend(is_near_start, static_cast<T>(from), static_cast<T>(to)) +
         (detail::blend(is_near_start, t, -(1 - t)) * distance);
}

/// Returns 1 / (1 + exp(-x)).
template <detail::Real T>
WEFT_INLINE detail::Floating<T> sigmoid(T value) {
  return detail::near_reciprocal_of_one_plus(weft::exp(-static_cast<detail::Floating<T>>(value)));
}

/// Returns x * sigmoid(x).
template <detail::Real T>
WEFT_INLINE detail::Floating<T> silu(T value) {
  const auto x = static_cast<detail::Floating<T>>(value);
  return x * weft::sigmoid(x);
}

/// Returns x times the standard normal distribution function at x.
template <detail::Real T>
WEFT_INLINE detail::Floating<T> gelu(T value) {
  using F = detail::Floating<T>;
  const auto x = static_cast<F>(value);
  if constexpr (detail::has_costly_library && detail::is_same<F, float>) {
    const F tail = detail::exp2_instruction<true>(detail::log2_of_normal_tail(weft::fabs(x)));
    return x * (x > 0 ? 1 - tail : tail);
  } else {
    return x / 2 * (1 + weft::erf(x * static_cast<F>(0.70710678118654752440)));
  }
}

/// Returns the usual approximation of `gelu` by tanh.
template <detail::Real T>
WEFT_INLINE detail::Floating<T> gelu_tanh(T value) {
  using F = detail::Floating<T>;
  const auto x = static_cast<F>(value);
  // (1 + tanh(u)) / 2 is sigmoid(2u), which is cheaper and does not cancel where u is negative.
  constexpr double linear = 2 * 0.79788456080286535588;
  const auto polynomial = [&](double factor) {
    return x * (static_cast<F>(factor) + (static_cast<F>(factor * 0.044715) * (x * x)));
  };
  if constexpr (detail::has_costly_library && detail::is_same<F, float>) {
    constexpr double log2_of_e = 1.44269504088896340736;
    return x * detail::near_reciprocal_of_one_plus(
                   detail::exp2_instruction<true>(polynomial(-linear * log2_of_e)));
  } else {
    return x * weft::sigmoid(polynomial(linear));
  }
}

}  // namespace weft
