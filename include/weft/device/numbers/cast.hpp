// The conversion that every load and store applies. docs/semantics.md states its rules.
#pragma once

#include "weft/device/numbers/dtype.hpp"

namespace weft {
namespace detail {

/// The type that values of `T` are computed in.
template <class T>
using Computed = TypeOf<compute_dtype(dtype_of<T>)>;

/// Truncates and saturates, and gives 0 for NaN, where a C++ conversion would be undefined.
template <class To, class From>
WEFT_INLINE To float_to_integer(From value) {
  constexpr From lowest = static_cast<From>(lowest_integer<To>);
  // This bound is a power of two, so it is exact even where the highest integer is not.
  constexpr From past_highest = 2 * static_cast<From>((highest_integer<To> >> 1) + 1);
  const From bounded = blend(value < lowest, lowest, blend(value < past_highest, value, From{0}));
  return static_cast<To>(static_cast<To>(bounded) |
                         (highest_integer<To> * (value >= past_highest)));
}

}  // namespace detail

/// Converts as a store does: floats round once, and floats to integers saturate.
template <detail::Element To, detail::Element From>
WEFT_INLINE To cast(From value) {
  using Source = detail::Canonical<From>;
  using Result = detail::Canonical<To>;
  static_assert(detail::can_convert(dtype_of<From>, dtype_of<To>),
                "weft: a complex value does not convert to a real type; take real() or abs()");
  if constexpr (detail::is_same<From, To>) {
    return value;
  } else if constexpr (!detail::is_same<From, Source> || !detail::is_same<To, Result>) {
    return detail::bit_cast<To>(weft::cast<Result>(detail::bit_cast<Source>(value)));
  } else if constexpr (detail::is_complex<To> && detail::is_complex<From>) {
    return To(value);
  } else if constexpr (detail::is_complex<To>) {
    return To(weft::cast<typename To::value_type>(value));
  } else if constexpr (detail::is_storage<From>) {
    return weft::cast<To>(static_cast<detail::Computed<From>>(value));
  } else if constexpr (detail::is_same<To, bool>) {
    return value != 0;
  } else if constexpr (detail::is_integer<To> && detail::is_native_float<From>) {
    return detail::float_to_integer<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

/// Converts to an 8-bit float, giving infinity on overflow, or NaN if the format has none.
template <class To, detail::Real From>
  requires(detail::is_one_of<To, e4m3fn, e5m2, e4m3fnuz, e5m2fnuz>)
WEFT_INLINE To cast_nonsaturating(From value) {
  const float single = detail::round_to_odd(value);
  return To::from_bits(
      static_cast<detail::u8>(detail::narrow_in_software<To::format, false>(single)));
}

namespace detail {

/// Rounds a value that is already of dtype `T`, but is held in that dtype's compute type. That is
/// not a conversion, so an infinity is kept, where `cast` to e5m2 would saturate it.
template <class T, class Held>
WEFT_INLINE T round_held(Held value) {
  if constexpr (is_same<T, e5m2> && is_same<Held, float>) {
    // The infinities of e5m2 are the codes just past its largest values.
    const bool is_infinite = (bit_cast<u32>(value) & ~float_sign) == float_infinity;
    return T::from_bits(static_cast<u8>(weft::cast<T>(value).bits() + (is_infinite ? 1 : 0)));
  } else {
    return weft::cast<T>(value);
  }
}

/// The type to read a `T` from memory as. A bool's byte may hold any value.
template <class T>
using InMemory = Conditional<is_same<T, bool>, u8, T>;

template <class T>
WEFT_INLINE T from_memory(InMemory<T> stored) {
  return static_cast<T>(stored);
}

}  // namespace detail
}  // namespace weft
