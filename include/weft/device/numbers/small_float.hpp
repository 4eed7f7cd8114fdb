// The floats of 16, 8 and 4 bits. They are storage: arithmetic on them happens in `float`.
#pragma once

#include "weft/device/numbers/float_formats.hpp"

namespace weft::detail {
// The class has its own namespace, so that argument-dependent lookup finds nothing else of weft's.
namespace storage {

template <Format F>
class SmallFloat {
 public:
  using Bits = Unsigned<(LayoutOf<F>::bits + 7) / 8>;
  static constexpr Format format = F;

  SmallFloat() = default;

  /// Rounds once, as `narrow` does.
  template <class T>
    requires is_arithmetic<T>
  WEFT_INLINE SmallFloat(T value) : bits_(static_cast<Bits>(narrow<F>(round_to_odd(value)))) {}

  template <Format Other>
  WEFT_INLINE explicit SmallFloat(SmallFloat<Other> value)
      : SmallFloat(static_cast<float>(value)) {}

  WEFT_INLINE operator float() const { return widen<F>(bits_); }

  static WEFT_INLINE SmallFloat from_bits(Bits bits) { return bit_cast<SmallFloat>(bits); }
  WEFT_INLINE Bits bits() const { return bits_; }

  WEFT_INLINE SmallFloat& operator+=(float other) { return *this = *this + other; }
  WEFT_INLINE SmallFloat& operator-=(float other) { return *this = *this - other; }
  WEFT_INLINE SmallFloat& operator*=(float other) { return *this = *this * other; }
  WEFT_INLINE SmallFloat& operator/=(float other) { return *this = *this / other; }

 private:
  Bits bits_;
};

}  // namespace storage

template <class T>
inline constexpr bool is_small_float = false;
template <Format F>
inline constexpr bool is_small_float<storage::SmallFloat<F>> = true;

}  // namespace weft::detail
