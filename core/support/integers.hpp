#pragma once

#include <bit>
#include <span>

#include "weft/device/operands/arguments.hpp"

namespace weft::detail {

/// Divides a value that is not negative, rounding up. The test spares the usual case a division.
inline i64 divide_up(i64 value, i64 divisor) {
  return value <= divisor ? static_cast<i64>(value > 0) : ((value - 1) / divisor) + 1;
}

inline i64 round_up(i64 value, i64 multiple) {
  return divide_up(value, multiple) * multiple;
}

/// These two round down and up to a power of two, and give at least 1.
inline i64 power_of_two_below(i64 value) {
  return value < 1 ? 1 : static_cast<i64>(std::bit_floor(static_cast<u64>(value)));
}
inline i64 power_of_two_above(i64 value) {
  return static_cast<i64>(std::bit_ceil(static_cast<u64>(value)));
}

/// Returns a hash of 16 bits, to choose a place in a small table.
inline u64 hash_of(std::span<const i64> values) {
  u64 hash = 0;  // NOLINT(misc-const-correctness): the loop changes it.
  for (const i64 value : values) {
    hash = (hash + static_cast<u64>(value)) * 0x9e3779b97f4a7c15;
  }
  return hash >> 48;
}

/// Returns the largest power of two, up to the widest access, that divides `bits`.
inline int alignment_of_bits(u64 bits) {
  return 1 << std::countr_zero(bits | widest_access);
}

}  // namespace weft::detail
