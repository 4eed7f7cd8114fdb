// Reads the integers that say where segments lie, whose types are known only at run time.
#pragma once

#include "weft/device/lines/arguments.hpp"

namespace weft::detail {

/// Returns element `index` of an array of unsigned words.
WEFT_INLINE u64 word_at(u64 address, u64 index, u32 bytes) {
  return bits_at(address + (index * bytes), bytes == sizeof(u32) ? sizeof(u32) : sizeof(u64));
}

/// Turns the bits of an offset into a place from 0 to `length`.
WEFT_INLINE u64 clamped(const IntegerArray& offsets, u64 bits, u64 length) {
  const u32 top_bit = (8 * (offsets.flags & selector_bytes)) - 1;
  const bool is_negative = (offsets.flags & is_signed_selector) != 0 && (bits >> top_bit) != 0;
  return is_negative ? 0 : (bits < length ? bits : length);
}

WEFT_INLINE u64 offset_at(const IntegerArray& offsets, u64 index, u64 length) {
  return clamped(
      offsets, bits_at(offsets.address + (index * offsets.stride), offsets.flags & selector_bytes),
      length);
}

/// Gives the ends of a segment, which is empty if its offsets fall.
WEFT_INLINE void offsets_around(const IntegerArray& offsets, u64 segment, u64 length, u64& begin,
                                u64& end) {
  // With one branch on the size for both, the second load does not wait for the first.
  const auto read = [&](u32 bytes) {
    begin = bits_at(offsets.address + (segment * offsets.stride), bytes);
    end = bits_at(offsets.address + ((segment + 1) * offsets.stride), bytes);
  };
  const u32 bytes = offsets.flags & selector_bytes;
  bytes == sizeof(u32) ? read(sizeof(u32))
                       : (bytes == sizeof(u64) ? read(sizeof(u64)) : read(bytes));
  begin = clamped(offsets, begin, length);
  end = clamped(offsets, end, length);
  end = end < begin ? begin : end;
}

/// Returns whether one segment has all the elements from `begin` up to `end`.
WEFT_INLINE bool lies_in_one_segment(const IntegerArray& offsets, u64 segments, u64 length,
                                     u64 begin, u64 end) {
  u64 low = 0;
  u64 high = segments;
  u64 at_low = offset_at(offsets, low, length);
  u64 at_high = offset_at(offsets, high, length);
  if (at_low > begin || at_high < end) {
    return false;
  }
  const u64 centre = (begin + end) / 2;
  // Every other step guesses from the offsets so far. Among short segments, that soon finds one
  // that starts within the range.
  for (bool guesses = true; high - low > 1; guesses = !guesses) {
    const float share =
        guesses ? static_cast<float>(centre - at_low) / static_cast<float>(at_high - at_low) : 0.5F;
    const u64 guess = low + 1 + static_cast<u64>(share * static_cast<float>(high - low - 1));
    const u64 middle = guess < high ? guess : high - 1;
    const u64 at_middle = offset_at(offsets, middle, length);
    if (at_middle <= begin) {
      low = middle;
      at_low = at_middle;
    } else if (at_middle >= end) {
      high = middle;
      at_high = at_middle;
    } else {
      return false;
    }
  }
  return true;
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
