// What a fusion's generated code calls, where no C++ operator or named function has the meaning.
#pragma once

#include "weft/device/math/philox.hpp"
#include "weft/device/reduce/reducers.hpp"

namespace weft::detail {

/// Converts an integer to the unsigned type in which its arithmetic wraps.
template <class T>
WEFT_INLINE auto wrapping(T value) {
  return static_cast<Conditional<sizeof(T) == 8, u64, u32>>(value);
}

/// Compares integers of any two types. Returns -1 if `a` is less, 1 if it is greater, and else 0.
template <class A, class B>
WEFT_INLINE int compare_integers(A a, B b) {
  if (is_negative(a) != is_negative(b)) {
    return is_negative(a) ? -1 : 1;
  }
  const auto left = static_cast<u64>(static_cast<i64>(a));
  const auto right = static_cast<u64>(static_cast<i64>(b));
  return left < right ? -1 : static_cast<int>(left > right);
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

/// Rounds a scalar as a tensor of the narrow float `Stored` would hold it. A scalar past the range
/// is left alone, so that it still compares correctly with the largest values and with infinity.
template <class Stored, class T>
WEFT_INLINE Computed<Stored> round_scalar(T value) {
  const auto unrounded = weft::cast<Computed<Stored>>(value);
  Computed<Stored> rounded;
  if constexpr (sizeof(Stored) == 1) {
    rounded = weft::cast_nonsaturating<Stored>(value);
  } else {
    rounded = weft::cast<Computed<Stored>>(weft::cast<Stored>(value));
  }
  return weft::isfinite(rounded) ? rounded : unrounded;
}

/// Makes a uniform random number from the top 24 bits of one word, or from the top 53 of two.
WEFT_INLINE float uniform_from(u32 word) {
  return static_cast<float>(word >> 8) * 0x1p-24F;
}
WEFT_INLINE double uniform_from(u32 high, u32 low) {
  return static_cast<double>(((u64{high} << 32) | low) >> 11) * 0x1p-53;
}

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
