// The bit layouts of the narrow floats, and their conversions from and to `float`. The software
// forms have no branches, so that a CPU loop over them vectorises.
#pragma once

#include "weft/device/vendors/vendor.hpp"

namespace weft {

/// Says which of its two neighbours a number becomes.
enum class Rounding : detail::u8 { nearest, down, up };

}  // namespace weft

namespace weft::detail {

/// Computes `condition ? a : b` on the bits. g++ will not vectorise a `?:` whose arms do
/// floating-point work, because that work might raise a flag.
template <class T>
WEFT_INLINE T blend(bool condition, T a, T b) {
#if WEFT_GPU_PASS
  return condition ? a : b;
#else
  using Bits = Unsigned<sizeof(T)>;
  const Bits mask = Bits{0} - static_cast<Bits>(condition);
  return bit_cast<T>((bit_cast<Bits>(a) & mask) | (bit_cast<Bits>(b) & ~mask));
#endif
}

inline constexpr u32 float_sign = 0x80000000;
inline constexpr u32 float_infinity = 0x7f800000;
inline constexpr u32 float_nan = 0x7fc00000;

/// `Largest` and `Nan` are the bits of the largest finite value and of the NaN that is written. A
/// format with no NaN writes 0.
template <int Bits, int Mantissa, int Bias, u32 Largest, u32 Nan, bool Infinity>
struct FloatLayout {
  static constexpr int bits = Bits;
  static constexpr int mantissa = Mantissa;
  static constexpr int bias = Bias;
  static constexpr u32 sign = 1U << (Bits - 1);
  static constexpr u32 largest = Largest;
  static constexpr u32 nan = Nan;
  static constexpr u32 overflow = Infinity ? Largest + 1 : Nan;
  static constexpr bool has_infinity = Infinity;
  static constexpr bool has_nan = Nan != 0;
  /// The "fnuz" formats spend the bits of -0 on their only NaN.
  static constexpr bool has_negative_zero = Nan != sign;
};

/// The layouts are listed in the order of `Format`. e8m0 has no sign, and its own conversions.
template <Format F>
using LayoutOf =
    At<static_cast<int>(F),
       List<FloatLayout<16, 10, 15, 0x7bff, 0x7e00, true>,
            FloatLayout<16, 7, 127, 0x7f7f, 0x7fc0, true>, FloatLayout<8, 3, 7, 0x7e, 0x7f, false>,
            FloatLayout<8, 2, 15, 0x7b, 0x7f, true>, FloatLayout<8, 3, 8, 0x7f, 0x80, false>,
            FloatLayout<8, 2, 16, 0x7f, 0x80, false>, FloatLayout<4, 1, 1, 7, 0, false>,
            FloatLayout<8, 0, 127, 0xfe, 0xff, false>>>;

WEFT_INLINE u32 shift_right_to_nearest_even(u32 value, int shift) {
  return (value + (1U << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift;
}

/// Returns 2 to the power of `exponent`, which is from -126 to 127.
WEFT_INLINE float power_of_two(int exponent) {
  return bit_cast<float>(static_cast<u32>(exponent + 127) << 23);
}

/// Returns the bits of an e8m0. Zero gives the least number, and a negative one gives NaN. As in
/// PyTorch and ml_dtypes, a tie goes up, and so does a subnormal float that is past the least.
WEFT_INLINE u32 narrow_to_power(float value, Rounding rounding) {
  constexpr u32 least = 1U << 22;
  const u32 given = bit_cast<u32>(value);
  const u32 bits =
      blend(given == float_sign, 0U, blend(given < float_infinity, given, float_infinity));
  if (rounding == Rounding::down) {
    return bits >> 23;
  }
  return blend(bits > least, bits + (rounding == Rounding::up ? (2 * least) - 1 : least), 0U) >> 23;
}

/// Returns the e8m0 whose bits stand in a float's exponent, and in no other place.
WEFT_INLINE float power_in_exponent(u32 bits) {
  // One more bit makes 2^-127 of a zero, and NaN of an infinity.
  constexpr u32 least = 1U << 22;
  return bit_cast<float>(
      blend(bits >= float_infinity, float_nan, blend(bits < least, least, bits)));
}

template <Format F, bool Saturate>
WEFT_INLINE u32 narrow_in_software(float value) {
  using Layout = LayoutOf<F>;
  const u32 bits = bit_cast<u32>(value);
  const u32 magnitude = bits & ~float_sign;
  const bool is_nan = static_cast<i32>(magnitude) > static_cast<i32>(float_infinity);
  const u32 sign = (bits >> (32 - Layout::bits)) & Layout::sign;
  if constexpr (F == Format::bf16) {
    return blend(is_nan, Layout::nan | sign, shift_right_to_nearest_even(bits, 16));
  } else {
    constexpr u32 rebias = static_cast<u32>(127 - Layout::bias) << 23;
    const u32 normal = shift_right_to_nearest_even(magnitude - rebias, 23 - Layout::mantissa);
    // The last place of `anchor` is the subnormals' step, so the addition does the rounding.
    const float anchor = power_of_two(24 - Layout::bias - Layout::mantissa);
    const u32 subnormal =
        bit_cast<u32>(bit_cast<float>(magnitude) + anchor) - bit_cast<u32>(anchor);
    u32 result = blend(magnitude < rebias + (1U << 23), subnormal, normal);
    result = blend(result > Layout::largest, Saturate ? Layout::largest : Layout::overflow, result);
    result |= blend(Layout::has_negative_zero || result != 0, sign, 0U);
    return blend(is_nan, Layout::has_nan ? Layout::nan | sign : 0, result);
  }
}

template <Format F>
WEFT_INLINE float widen_in_software(u32 bits) {
  using Layout = LayoutOf<F>;
  if constexpr (F == Format::bf16) {
    return bit_cast<float>(bits << 16);
  } else {
    const u32 magnitude = bits & (Layout::sign - 1);
    const u32 normal =
        (magnitude << (23 - Layout::mantissa)) + (static_cast<u32>(127 - Layout::bias) << 23);
    const float subnormal = static_cast<float>(static_cast<i32>(magnitude)) *
                            power_of_two(1 - Layout::bias - Layout::mantissa);
    u32 result = blend(magnitude < (1U << Layout::mantissa), bit_cast<u32>(subnormal), normal);
    result = blend(Layout::has_negative_zero ? magnitude > Layout::largest : bits == Layout::nan,
                   float_nan, result);
    result = blend(Layout::has_infinity && magnitude == Layout::overflow, float_infinity, result);
    return bit_cast<float>(result | ((bits & Layout::sign) << (32 - Layout::bits)));
  }
}

/// Returns the bits of `value` in format `F`, rounded to nearest even. The signed formats of 8 and
/// 4 bits saturate.
template <Format F>
WEFT_INLINE u32 narrow(float value) {
  if constexpr (F == Format::e8m0) {
    return narrow_to_power(value, Rounding::nearest);
  } else if constexpr (Hardware<F>::narrows) {
    return Hardware<F>::narrow(value, 0.F);
  } else {
    return narrow_in_software<F, (LayoutOf<F>::bits <= 8)>(value);
  }
}

/// Narrows two values, in one instruction where the hardware can. The first takes the low bits.
template <Format F>
WEFT_INLINE u32 narrow_pair(float first, float second) {
  if constexpr (Hardware<F>::narrows) {
    return Hardware<F>::narrow(first, second);
  } else {
    return narrow<F>(first) | (narrow<F>(second) << LayoutOf<F>::bits);
  }
}

template <Format F>
WEFT_INLINE float widen(u32 bits) {
  if constexpr (F == Format::e8m0) {
    return power_in_exponent(bits << 23);
  } else if constexpr (Hardware<F>::widens) {
    return Hardware<F>::widen(static_cast<u16>(bits));
  } else {
    return widen_in_software<F>(bits);
  }
}

/// Returns a float that rounds to any narrower format as `value` itself would. An inexact result is
/// given an odd last bit, so that it cannot land on a tie and be rounded twice.
template <class T>
WEFT_INLINE float round_to_odd(T value) {
  if constexpr (sizeof(T) <= 2 || is_same<T, float>) {
    return static_cast<float>(value);
  } else if constexpr (is_same<T, double>) {
    const auto nearest = static_cast<float>(value);
    const double magnitude = WEFT_LIBM(fabs)(value);
    const double rounded = WEFT_LIBM(fabs)(static_cast<double>(nearest));
    const u32 truncated = bit_cast<u32>(nearest) - static_cast<u32>(rounded > magnitude);
    return bit_cast<float>(truncated | static_cast<u32>(rounded != magnitude));
  } else if constexpr (sizeof(T) == 4) {
    return round_to_odd(static_cast<double>(value));
  } else {
    // Past 53 bits, the low 11 fold into one sticky bit so that the double is exact.
    constexpr T low_bits = 0x7ff;
    const T high = value >> 53;
    const bool exact = high == 0 || (is_signed_integer<T> && high == static_cast<T>(-1));
    const T folded = (value | ((value & low_bits) + low_bits)) & ~low_bits;
    return round_to_odd(static_cast<double>(exact ? value : folded));
  }
}

}  // namespace weft::detail
