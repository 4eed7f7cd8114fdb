// Division by a number that is fixed for a whole launch, as a multiply and a shift.
#pragma once

#include "weft/device/vendors/vendor.hpp"

namespace weft::detail {

/// Granlund and Montgomery's method. Exact for dividends below 2^31 and divisors up to 2^31.
struct Divider {
  u32 divisor;
  u32 multiplier;
  u32 shift;

  static WEFT_INLINE Divider by(u32 divisor) {
    u32 shift = 0;
    for (u32 step = 16; step != 0; step /= 2) {
      shift += (1ULL << (shift + step - 1)) < divisor ? step : 0;
    }
    const u64 excess = (1ULL << shift) - divisor;
    return {divisor, static_cast<u32>(((excess << 32) / divisor) + 1), shift};
  }

  /// Leaves the quotient in `value` and returns the remainder.
  WEFT_INLINE u32 split(u32& value) const {
    const u32 quotient = (multiply_high(value, multiplier) + value) >> shift;
    const u32 remainder = value - (quotient * divisor);
    value = quotient;
    return remainder;
  }
};

}  // namespace weft::detail
