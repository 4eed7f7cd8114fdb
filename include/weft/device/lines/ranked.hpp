// The order in which topk takes values.
#pragma once

#include "weft/device/numbers/cast.hpp"

namespace weft::detail {

template <class T>
using RankingKey = Conditional<sizeof(T) == sizeof(u64), u64, u32>;

/// Returns a number that is ordered as the values are. Zeros are equal, and NaNs are equal and
/// greatest. Only an integer of 32 or 64 bits can have a key of 0.
template <class T>
WEFT_INLINE RankingKey<T> ranking_key(T value) {
  using Key = RankingKey<T>;
  constexpr Key top_bit = Key{1} << ((8 * sizeof(Key)) - 1);
  if constexpr (is_native_float<T>) {
    const Key bits = bit_cast<Key>(value);
    const Key magnitude = bits & ~top_bit;
    // NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself.
    return value != value ? ~Key{0}
                          : (bits == magnitude ? top_bit + magnitude : top_bit - magnitude);
  } else {
    return static_cast<Key>(value) ^
           (is_signed_integer<T> || sizeof(T) < sizeof(Key) ? top_bit : 0);
  }
}

/// What a body for topk maps each element to. The CPU's runner reads the key.
template <class T>
struct Ranked {
  static WEFT_INLINE Ranked of(T value) { return {ranking_key(value), value}; }

  RankingKey<T> key;
  T value;
};

}  // namespace weft::detail
