// What a fusion's generated code calls, where no C++ operator or named function has the meaning.
#pragma once

#include "weft/device/lines/ranked.hpp"
#include "weft/device/math/philox.hpp"
#include "weft/device/numbers/rounding.hpp"
#include "weft/device/reduce/reducers.hpp"

namespace weft::detail {

/// Converts an integer to the unsigned type in which its arithmetic wraps.
template <class T>
WEFT_INLINE auto wrapping(T value) {
  return static_cast<Conditional<sizeof(T) == 8, u64, u32>>(value);
}

/// Integers of any two types compare as `ordered(a, b)` and `ordered(b, a)` do.
template <class A, class B>
WEFT_INLINE auto ordered(A a, [[maybe_unused]] B b) {
  if constexpr (is_same<A, B>) {
    return a;
  } else if constexpr (!is_one_of<u64, A, B>) {
    return static_cast<i64>(a);
  } else {
    // No type holds both, so each is replaced by whether it is the greater.
    return is_negative(b) || (!is_negative(a) && static_cast<u64>(a) > static_cast<u64>(b));
  }
}

template <class T, class Count>
WEFT_INLINE bool is_shift_in_range(Count count) {
  return static_cast<u64>(static_cast<i64>(count)) < 8 * sizeof(T);
}

template <class T, class Count>
WEFT_INLINE T shift_left(T value, Count count) {
  return is_shift_in_range<T>(count) ? static_cast<T>(wrapping(value) << count) : T{0};
}

template <class T, class Count>
WEFT_INLINE T shift_right(T value, Count count) {
  return static_cast<T>(is_shift_in_range<T>(count) ? value >> count : is_negative(value) ? -1 : 0);
}

/// Reads the bits that `value` has as a `Stored` as a `To`. Both are held in their compute types.
template <class To, class Stored, class T>
WEFT_INLINE Computed<To> stored_bits(T value) {
  return weft::cast<Computed<To>>(
      from_memory<To>(bit_cast<InMemory<To>>(round_held<Stored>(value))));
}

/// Rounds two values to the 4-bit type `Stored`, and returns the byte that has them.
template <class Stored, class T>
WEFT_INLINE u8 packed_pair(T first, T second) {
  if constexpr (is_small_float<Stored>) {
    return static_cast<u8>(narrow_pair<Stored::format>(first, second));
  } else {
    return static_cast<u8>(Stored(first).bits() | (Stored(second).bits() << 4));
  }
}

/// Takes the value of an e8m0. Its reciprocal is one too, so a product with that is the quotient.
WEFT_INLINE float reciprocal_of_power(float power) {
  return power_in_exponent((254U << 23) - (bit_cast<u32>(power) & float_infinity));
}

/// Rounds a scalar as a tensor of the narrow float `Stored` would hold it. A scalar past the range
/// is left alone, so that it still compares correctly with the largest values and with infinity.
template <class Stored, class T>
WEFT_INLINE Computed<Stored> round_scalar(T value) {
  const auto unrounded = weft::cast<Computed<Stored>>(value);
  Computed<Stored> rounded;
  if constexpr (is_one_of<Stored, e2m1, e8m0>) {
    // They would take a number from anywhere to an end of their range.
    const bool is_within = is_same<Stored, e8m0> ? value >= 0x1p-127 : weft::abs(value) < 7;
    rounded = is_within ? weft::cast<float>(weft::cast<Stored>(value)) : unrounded;
  } else if constexpr (sizeof(Stored) == 1) {
    rounded = weft::cast_nonsaturating<Stored>(value);
  } else {
    rounded = weft::cast<Computed<Stored>>(weft::cast<Stored>(value));
  }
  return weft::isfinite(rounded) ? rounded : unrounded;
}

// Many floats can be divided by one divisor with the same bits as `/`, and half of its
// instructions. Correcting a product with the rounded reciprocal once gives the rounded quotient
// (Brisebarre, Muller and Raina), unless a step overflows or underflows.

/// Returns NaN for a divisor that is not positive, or is near the ends of the range.
WEFT_INLINE float reciprocal_to_divide_by(float divisor) {
  return divisor >= 0x1p-60F && divisor <= 0x1p60F ? 1 / divisor : libm::infinity<float>() * 0;
}

/// Clears `is_exact` if the result may be wrong. This form of the steps keeps the sign of a zero.
/// A `Coarse` result may be any tiny number of the right sign in place of another, as fp8 allows.
template <bool Coarse = false>
WEFT_INLINE float quick_quotient(float dividend, float divisor, [[maybe_unused]] float reciprocal,
                                 [[maybe_unused]] bool& is_exact) {
#if WEFT_HAS_GPU_COMPILER && !defined(WEFT_FAST_MATH)
  const float guess = dividend * reciprocal;
  const float quotient = libm::fma(-libm::fma(guess, divisor, -dividend), reciprocal, guess);
  is_exact &=
      Coarse ? !libm::isnan(quotient)
             : !libm::isnan(reciprocal) & ((libm::fabs(quotient) >= 0x1p-40F) | (dividend == 0));
  return quotient;
#else
  return dividend / divisor;
#endif
}

template <bool Coarse, int Count>
WEFT_INLINE Lanes<float, Count> divide_lanes(const Lanes<float, Count>& dividends, float divisor,
                                             float reciprocal) {
  bool is_exact = true;
  const auto quick = make_lanes<float>(IndicesUpTo<Count>{}, [&](int i) {
    return quick_quotient<Coarse>(dividends.lane[i], divisor, reciprocal, is_exact);
  });
  if (__builtin_expect(is_exact, 1)) {
    return quick;
  }
  return make_lanes<float>(IndicesUpTo<Count>{},
                           [&](int i) { return dividends.lane[i] / divisor; });
}

/// Finds in one pass what a softmax needs. The real part is the largest element, and the imaginary
/// part is the sum of the weights, which is NaN where that element is not finite.
template <class Real>
struct SoftmaxTotals : LogSumExp<Real> {
  using Batched = SoftmaxTotals;

  WEFT_INLINE complex<Real> finish(typename LogSumExp<Real>::Total total,
                                   long long /*count*/) const {
    return {total.top, total.sum + (total.top * 0)};
  }
};

/// Takes each value less the rounded mean of them all. The sum of those corrects for that rounding.
template <class Real>
struct CentredVariance {
  struct Total {
    Real sum;
    Real squares;
  };

  double correction;

  WEFT_INLINE Total identity() const { return {0, 0}; }
  WEFT_INLINE Total map(Real distance) const { return {distance, distance * distance}; }
  WEFT_INLINE Total combine(Total a, Total b) const {
    return {a.sum + b.sum, a.squares + b.squares};
  }
  WEFT_INLINE Real finish(Total total, long long count) const {
    const Real squares = total.squares - (total.sum * (total.sum / static_cast<Real>(count)));
    const auto divisor = static_cast<Real>(static_cast<double>(count) - correction);
    // Squares that have overflowed stay infinite.
    return (weft::isinf(total.squares) ? total.squares : weft::maximum(squares, Real{0})) /
           (divisor < 0 ? 0 : divisor);
  }
};

/// Reads element `first + index * stride` of `address`, or gives `fill` for an index out of range.
template <class Stored, class T, class Position>
WEFT_INLINE T gather(Position index, T fill, i64 first, u64 address, i64 stride, i64 extent) {
  const auto position = static_cast<i64>(index);
  if (static_cast<u64>(position) >= static_cast<u64>(extent)) {
    return fill;
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* elements = reinterpret_cast<const InMemory<Stored>*>(address);
  return weft::cast<T>(from_memory<Stored>(elements[first + (position * stride)]));
}

}  // namespace weft::detail
