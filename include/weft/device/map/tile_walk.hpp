// Finds a thread's place in a TileWalk.
#pragma once

#include "weft/device/map/tile_arguments.hpp"

namespace weft::detail {

/// Calls `advance(digit, coordinate)` for each digit of `item`, and returns where the loop starts.
/// If the item is outside a ragged tile, that is past the end of any loop.
template <class Advance>
WEFT_DEVICE u32 enter_walk(const TileWalk& walk, u32 item, u32 last_mask, Advance advance) {
  constexpr u32 past_any_end = 1U << 30;
  u32 start = 0;
  WEFT_NO_UNROLL
  for (int i = 0; i < walk.digit_count; ++i) {
    const TileWalk::Digit& digit = walk.digits[i];
    const u32 coordinate = digit.radix.split(item);
    advance(i, coordinate);
    start += coordinate * digit.is_loop;
    if ((last_mask & digit.axis_bit) != 0 && coordinate >= digit.last) {
      start |= past_any_end;
    }
  }
  return start;
}

}  // namespace weft::detail
