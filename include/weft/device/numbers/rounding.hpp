// The casts that do not round to nearest. docs/quantisation.md states their rules.
#pragma once

#include "weft/device/numbers/cast.hpp"

namespace weft {
namespace detail {

/// Returns one of the two neighbours of `value` in format `F`, as if that had no largest number.
template <Format F>
WEFT_INLINE float round_at_random(float value, u32 random) {
  using Layout = LayoutOf<F>;
  const u32 bits = bit_cast<u32>(value);
  const u32 magnitude = bits & ~float_sign;
  if constexpr (F == Format::bf16) {
    // The sum carries exactly where the random half is less than the half that is dropped.
    const u32 rounded = (bits + (~random >> 16)) & 0xffff0000;
    return bit_cast<float>(blend(magnitude < float_infinity, rounded, bits));
  } else {
    constexpr int lowest = 1 - Layout::bias;
    const int own = static_cast<int>(magnitude >> 23) - 127;
    const int last_place = (own < lowest ? lowest : (own < 127 ? own : 127)) - Layout::mantissa;
    const float steps = bit_cast<float>(magnitude) * power_of_two(-last_place);
    const float whole = WEFT_LIBM(floorf)(steps);
    const bool goes_out =
        static_cast<float>(static_cast<i32>(random >> 8)) * 0x1p-24F < steps - whole;
    const float rounded = (whole + blend(goes_out, 1.F, 0.F)) * power_of_two(last_place);
    return bit_cast<float>(bit_cast<u32>(rounded) | (bits & float_sign));
  }
}

}  // namespace detail

/// Converts to e8m0, whose numbers are the powers of two, and rounds in the given direction.
template <class To, detail::Real From>
  requires(detail::is_same<To, e8m0>)
WEFT_INLINE To cast(From value, Rounding rounding) {
  return To::from_bits(
      static_cast<detail::u8>(detail::narrow_to_power(detail::round_to_odd(value), rounding)));
}

/// Converts to a narrow float. It rounds away from zero where `random`, as a fraction of 2^32, is
/// less than the part of a step that would be dropped. So on average the value is kept.
template <class To, detail::Real From>
  requires(detail::is_small_float<To> && !detail::is_same<To, e8m0>)
WEFT_INLINE To cast_stochastic(From value, unsigned random) {
  return To(detail::round_at_random<To::format>(detail::round_to_odd(value), random));
}

}  // namespace weft
