// What a nest's generated code calls on every device.
#pragma once

#include "weft/device/memory/lanes.hpp"
#include "weft/device/numbers/cast.hpp"
#include "weft/device/teams/dependence.hpp"

namespace weft::detail {

/// The host writes this layout. A word is an address or half of a scalar, and a number is an
/// extent, a stride or a bound, so that one kernel serves many sizes.
template <int WordCount, int NumberCount>
struct NestArguments {
  u64 word[WordCount];
  i32 number[NumberCount];
  Dependence dependence;
};

/// Converts a scalar input, whose bytes are those of `low` and then of `high`.
template <class Stored, class T>
WEFT_INLINE T scalar_from(u64 low, [[maybe_unused]] u64 high = 0) {
  if constexpr (sizeof(Stored) > sizeof(u64)) {
    return weft::cast<T>(bit_cast<Stored>(Lanes<u64, 2>{{low, high}}));
  } else {
    const auto bits = static_cast<Unsigned<sizeof(Stored)>>(low);
    return weft::cast<T>(from_memory<Stored>(bit_cast<InMemory<Stored>>(bits)));
  }
}

/// Divides a number that is not negative, given the members of the divisor's Divider.
WEFT_INLINE i32 quotient_of(i64 number, i32 multiplier, i32 shift) {
  const auto dividend = static_cast<u32>(number);
  return static_cast<i32>((multiply_high(dividend, multiplier) + dividend) >> shift);
}

/// Returns the positions of `Count` adjacent elements, for a reducer that takes them.
template <int Count>
WEFT_INLINE Lanes<i64, Count> places_from(i64 first) {
  return make_lanes<i64>(IndicesUpTo<Count>{}, [&](int lane) { return first + lane; });
}

/// Returns a gather's index if it is from 0 up to `extent`, and else -1.
template <class Position>
WEFT_INLINE i32 checked_position(Position index, i32 extent) {
  using Wide = Conditional<sizeof(Position) == 8, u64, u32>;
  return static_cast<Wide>(index) < static_cast<Wide>(extent) ? static_cast<i32>(index) : -1;
}

}  // namespace weft::detail
