// Philox4x32-10, of Salmon, Moraes, Dror and Shaw. docs/semantics.md says which word goes where.
#pragma once

#include "weft/device/memory/lanes.hpp"

namespace weft::detail {

/// The counter's words are those of `low`, then of `high`.
WEFT_INLINE Lanes<u32, 4> philox_block(u64 key, u64 low, u64 high) {
  Lanes<u32, 4> block{{static_cast<u32>(low), static_cast<u32>(low >> 32), static_cast<u32>(high),
                       static_cast<u32>(high >> 32)}};
  auto first_key = static_cast<u32>(key);
  auto second_key = static_cast<u32>(key >> 32);
  WEFT_UNROLL
  for (int round = 0; round < 10; ++round) {
    const u64 first = u64{0xd2511f53} * block.lane[0];
    const u64 second = u64{0xcd9e8d57} * block.lane[2];
    block = {{static_cast<u32>(second >> 32) ^ block.lane[1] ^ first_key, static_cast<u32>(second),
              static_cast<u32>(first >> 32) ^ block.lane[3] ^ second_key, static_cast<u32>(first)}};
    first_key += 0x9e3779b9;
    second_key += 0xbb67ae85;
  }
  return block;
}

WEFT_INLINE u32 philox_word(u64 seed, u64 offset, u64 index) {
  const Lanes<u32, 4> block = philox_block(seed, offset, index / 4);
  const u32 even = (index & 2) == 0 ? block.lane[0] : block.lane[2];
  const u32 odd = (index & 2) == 0 ? block.lane[1] : block.lane[3];
  return (index & 1) == 0 ? even : odd;
}

/// Works as philox_word, but reads the seed and then the offset from memory at `state`.
WEFT_INLINE u32 philox_word_from(u64 state, u64 increment, u64 index) {
  const auto* words = reinterpret_cast<const u64*>(state);  // NOLINT(performance-no-int-to-ptr)
  return philox_word(words[0], words[1] + increment, index);
}

/// Makes a uniform random number from the top 24 bits of one word, or from the top 53 of two.
WEFT_INLINE float uniform_from(u32 word) {
  return static_cast<float>(word >> 8) * 0x1p-24F;
}
WEFT_INLINE double uniform_from(u32 high, u32 low) {
  return static_cast<double>(((u64{high} << 32) | low) >> 11) * 0x1p-53;
}

}  // namespace weft::detail
