// Named operations that are defined for every input, where the C++ operator is not.
// docs/semantics.md states each result.
#pragma once

#include "weft/device/math/math.hpp"

namespace weft {
namespace detail {

/// This is empty for a Value, so that the functions below give way to Value's own overloads.
template <class A, class B>
struct Promotion {};
template <Element A, Element B>
struct Promotion<A, B> {
  static_assert(can_promote(dtype_of<A>, dtype_of<B>),
                "weft: no type holds both u64 and a signed integer; cast one of them");
  using Type = TypeOf<compute_dtype(promote(dtype_of<A>, dtype_of<B>))>;
};

/// The type that an operation on `A` and `B` computes in.
template <class A, class B = A>
using Common = typename Promotion<A, B>::Type;

template <class T>
WEFT_INLINE T wrapping_negate(T value) {
  return static_cast<T>(0ULL - static_cast<u64>(value));
}

template <class T>
WEFT_INLINE bool is_negative(T value) {
  if constexpr (is_signed_integer<T> || is_native_float<T>) {
    return value < 0;
  } else {
    return false;
  }
}

/// Returns whether C's `/` and `%` may be undefined for this divisor.
template <class T>
WEFT_INLINE bool is_special_divisor(T divisor) {
  return divisor == 0 || (is_signed_integer<T> && divisor == static_cast<T>(-1));
}

/// Returns whether a truncated quotient with this remainder is one above the floored quotient.
template <class T>
WEFT_INLINE bool rounded_up(T rest, T divisor) {
  return rest != 0 && is_negative(rest) != is_negative(divisor);
}

template <bool Larger, bool SkipNan, class T>
WEFT_INLINE T extreme(T a, T b) {
  if constexpr (has_extreme_instruction && is_same<T, float> && !SkipNan) {
    return extreme_instruction<Larger>(a, b);
  } else if constexpr (is_native_float<T>) {
    // Equal values can differ only in the sign of a zero.
    using Bits = Unsigned<sizeof(T)>;
    const Bits tie =
        Larger ? bit_cast<Bits>(a) & bit_cast<Bits>(b) : bit_cast<Bits>(a) | bit_cast<Bits>(b);
    const T ordered = blend(a == b, bit_cast<T>(tie), blend(Larger ? a > b : a < b, a, b));
    return blend(libm::isnan(SkipNan ? b : a), a, ordered);
  } else {
    return unmerged((a < b) == Larger ? b : a);
  }
}

template <class T>
WEFT_INLINE T integer_power(T base, T exponent) {
  if (is_negative(exponent) && base != 1 && base != static_cast<T>(-1)) {
    return 0;
  }
  u64 result = 1;
  auto square = static_cast<u64>(static_cast<i64>(base));
  for (u64 bits = is_negative(exponent) ? exponent & 1 : exponent; bits != 0; bits >>= 1) {
    result *= (bits & 1) != 0 ? square : 1;
    square *= square;
  }
  return static_cast<T>(result);
}

}  // namespace detail

/// Returns the magnitude. The lowest integer of a signed type wraps to itself.
template <detail::Real T>
WEFT_INLINE detail::Common<T> abs(T value) {
  const auto x = static_cast<detail::Common<T>>(value);
  if constexpr (detail::is_native_float<detail::Common<T>>) {
    return detail::libm::fabs(x);
  } else {
    return detail::is_negative(x) ? detail::wrapping_negate(x) : x;
  }
}

/// Returns one of two values, in their common type.
template <detail::Element A, detail::Element B, class T = detail::Common<A, B>>
WEFT_INLINE T where(bool condition, A if_true, B if_false) {
  return condition ? weft::cast<T>(if_true) : weft::cast<T>(if_false);
}

/// This overload keeps e5m2, whose infinity would saturate if it were stored again from a float.
template <detail::Element T>
  requires detail::is_same<T, e5m2>
WEFT_INLINE T where(bool condition, T if_true, T if_false) {
  return condition ? if_true : if_false;
}

// `maximum` and `minimum` return NaN if either value is NaN. `fmax` and `fmin` skip a NaN.
#define WEFT_DEFINE_EXTREME(name, larger, skip_nan)                                 \
  template <detail::Real A, detail::Real B, class T = detail::Common<A, B>>         \
  WEFT_INLINE T name(A a, B b) {                                                    \
    return detail::extreme<larger, skip_nan>(static_cast<T>(a), static_cast<T>(b)); \
  }
WEFT_DEFINE_EXTREME(maximum, true, false)
WEFT_DEFINE_EXTREME(minimum, false, false)
WEFT_DEFINE_EXTREME(fmax, true, true)
WEFT_DEFINE_EXTREME(fmin, false, true)
#undef WEFT_DEFINE_EXTREME

/// Limits `value` to the range from `low` to `high`. If they cross, the result is `high`.
template <detail::Real T, detail::Real Low, detail::Real High>
WEFT_INLINE auto clamp(T value, Low low, High high) {
  return weft::minimum(weft::maximum(value, low), high);
}

/// Returns the remainder with the dividend's sign, as in C. An integer divisor of 0 gives 0.
template <detail::Real A, detail::Real B, class T = detail::Common<A, B>>
WEFT_INLINE T fmod(A dividend, B divisor) {
  const auto a = static_cast<T>(dividend);
  const auto b = static_cast<T>(divisor);
  if constexpr (detail::is_native_float<T>) {
    return detail::libm::fmod(a, b);
  } else {
    return detail::is_special_divisor(b) ? T{0} : static_cast<T>(a % b);
  }
}

/// Returns the quotient, rounded towards zero. An integer divisor of 0 gives 0.
template <detail::Real A, detail::Real B, class T = detail::Common<A, B>>
WEFT_INLINE T trunc_divide(A dividend, B divisor) {
  const auto a = static_cast<T>(dividend);
  const auto b = static_cast<T>(divisor);
  if constexpr (detail::is_native_float<T>) {
    return detail::libm::trunc(a / b);
  } else if (detail::is_special_divisor(b)) {
    return b == 0 ? T{0} : detail::wrapping_negate(a);
  } else {
    return static_cast<T>(a / b);
  }
}

/// Returns the remainder with the divisor's sign, as in Python.
template <detail::Real A, detail::Real B, class T = detail::Common<A, B>>
WEFT_INLINE T remainder(A dividend, B divisor) {
  const auto b = static_cast<T>(divisor);
  const T rest = weft::fmod(static_cast<T>(dividend), b);
  if constexpr (detail::is_native_float<T>) {
    if (rest == 0) {
      return detail::libm::copysign(T{0}, b);
    }
  }
  return detail::rounded_up(rest, b) ? static_cast<T>(rest + b) : rest;
}

/// Returns the quotient, rounded down as in Python. An integer divisor of 0 gives 0.
template <detail::Real A, detail::Real B, class T = detail::Common<A, B>>
WEFT_INLINE T floor_divide(A dividend, B divisor) {
  const auto a = static_cast<T>(dividend);
  const auto b = static_cast<T>(divisor);
  const T rest = weft::fmod(a, b);
  const int correction = detail::rounded_up(rest, b) ? 1 : 0;
  if constexpr (detail::is_native_float<T>) {
    // floor(a / b) is one too high where the quotient rounds up to an integer.
    const T quotient = detail::libm::rint((a - rest) / b) - static_cast<T>(correction);
    return b == 0 ? a / b : detail::libm::copysign(quotient, a / b);
  } else {
    return static_cast<T>(weft::trunc_divide(a, b) - correction);
  }
}

/// Raises `base` to `exponent`. Integers wrap, and a fractional result truncates to 0.
template <detail::Real A, detail::Real B, class T = detail::Common<A, B>>
WEFT_INLINE T pow(A base, B exponent) {
  if constexpr (detail::is_native_float<T>) {
    // A square is the commonest power, and a GPU's pow does not always round it correctly.
    const auto x = static_cast<T>(base);
    return static_cast<T>(exponent) == 2 ? x * x : detail::libm::pow(x, static_cast<T>(exponent));
  } else {
    return detail::integer_power(static_cast<T>(base), static_cast<T>(exponent));
  }
}

}  // namespace weft
