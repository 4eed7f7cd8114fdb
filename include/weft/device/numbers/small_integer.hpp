// The 4-bit integers. They are storage: arithmetic on them happens in 8 bits or more.
#pragma once

#include "weft/device/numbers/small_float.hpp"

namespace weft::detail {
namespace storage {

/// `Wide` is the 8-bit integer of the same signedness. The value is the low half of one byte.
template <class Wide>
class SmallInteger {
 public:
  using Bits = u8;

  SmallInteger() = default;

  /// An integer wraps. A float truncates and saturates, and NaN gives 0.
  template <class T>
    requires is_arithmetic<T>
  WEFT_INLINE SmallInteger(T value) : bits_(static_cast<u8>(as_integer(value) & 15)) {}

  WEFT_INLINE operator Wide() const { return static_cast<Wide>(((bits_ & 15) ^ -lowest) + lowest); }

  static WEFT_INLINE SmallInteger from_bits(u8 bits) { return bit_cast<SmallInteger>(bits); }
  WEFT_INLINE u8 bits() const { return bits_; }

 private:
  static constexpr int lowest = is_signed_integer<Wide> ? -8 : 0;

  template <class T>
  static WEFT_INLINE int as_integer(T value) {
    if constexpr (is_native_float<T>) {
      constexpr T low = lowest;
      constexpr T high = lowest + 15;
      return static_cast<int>(
          blend(value > high, high, blend(value >= low, value, blend(value < low, low, T{0}))));
    } else {
      return static_cast<u8>(value);
    }
  }

  u8 bits_;
};

}  // namespace storage

template <class T>
inline constexpr bool is_small_integer = false;
template <class Wide>
inline constexpr bool is_small_integer<storage::SmallInteger<Wide>> = true;

/// Whether `T` is a class that holds a number's bits, and has `bits` and `from_bits`.
template <class T>
inline constexpr bool is_storage = is_small_float<T> || is_small_integer<T>;

template <class T>
concept Real = is_arithmetic<T> || is_storage<T>;

}  // namespace weft::detail
