// Finds a thread's place in a TileWalk.
#pragma once

#include "weft/device/map/tile_arguments.hpp"

namespace weft::detail {

/// Removes the lowest digit from `item`, and returns its coordinate. Once every digit is taken,
/// `start`, which began as 0, is where the loop starts. If the item is outside a ragged tile, that
/// is past the end of any loop.
WEFT_DEVICE u32 take_digit(const TileWalk::Digit& digit, u32 last_mask, u32& item, u32& start) {
  constexpr u32 past_any_end = 1U << 30;
  const u32 coordinate = digit.radix.split(item);
  start += coordinate * digit.is_loop;
  if ((last_mask & digit.axis_bit) != 0 && coordinate >= digit.last) {
    start |= past_any_end;
  }
  return coordinate;
}

}  // namespace weft::detail
