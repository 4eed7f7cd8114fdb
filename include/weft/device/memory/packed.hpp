// Reaches 4-bit elements that lie two in a byte, the earlier one in the low half. Their addresses
// and strides count halves of bytes. In registers each has a byte, as any other small type does.
#pragma once

#include "weft/device/memory/words.hpp"

namespace weft::detail {

/// Reads `Count` adjacent elements, `Step` of them in each access. Both are even.
template <int Count, int Step>
WEFT_DEVICE void load_packed_vector(u64 address, u32* words) {
  Words<Count / 2> packed;
  load_elements<GlobalMemory, 1, Count / 2, Step / 2>(address / 2, 0, packed.word);
  WEFT_UNROLL
  for (int i = 0; i < Count; ++i) {
    const u32 element = (packed.word[i / 8] >> (i % 8 * 4)) & 15;
    append_bytes<1>(words, i, &element);
  }
}

template <int Count>
WEFT_DEVICE void load_packed_elements(u64 address, i64 stride, u32* words) {
  WEFT_UNROLL
  for (int i = 0; i < Count; ++i, address += stride) {
    u32 element;
    load_elements<GlobalMemory, 1, 1, 1>(address / 2, 0, &element);
    element = (element >> (address % 2 * 4)) & 15;
    append_bytes<1>(words, i, &element);
  }
}

template <int Count, int Step>
WEFT_DEVICE void store_packed_vector(u64 address, const u32* words) {
  Words<Count / 2> packed{};
  WEFT_UNROLL
  for (int i = 0; i < Count; ++i) {
    packed.word[i / 8] |= (element_at<u8>(words, i) & 15U) << (i % 8 * 4);
  }
  store_elements<GlobalMemory, 1, Count / 2, Step / 2>(address / 2, 0, packed.word);
}

}  // namespace weft::detail
