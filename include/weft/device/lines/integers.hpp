// Reads the integers that say where segments lie, whose types are known only at run time.
#pragma once

#include "weft/device/lines/arguments.hpp"

namespace weft::detail {

/// Returns element `index` of an array of unsigned words.
WEFT_INLINE u64 word_at(u64 address, u64 index, u32 bytes) {
  return bits_at(address + (index * bytes), bytes == sizeof(u32) ? sizeof(u32) : sizeof(u64));
}

/// Returns an offset, moved into the range from 0 to `length`.
WEFT_INLINE u64 offset_at(const IntegerArray& offsets, u64 index, u64 length) {
  const u32 bytes = offsets.flags & selector_bytes;
  const u64 bits = bits_at(offsets.address + (index * offsets.stride), bytes);
  const bool is_negative =
      (offsets.flags & is_signed_selector) != 0 && (bits >> ((8 * bytes) - 1)) != 0;
  return is_negative ? 0 : (bits < length ? bits : length);
}

/// Returns the first index under `count` for which `is_past` holds, or `count`.
template <class Predicate>
WEFT_INLINE u64 first_past(u64 count, Predicate is_past) {
  u64 first = 0;
  while (first < count) {
    const u64 middle = first + ((count - first) / 2);
    if (is_past(middle)) {
      count = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

}  // namespace weft::detail
