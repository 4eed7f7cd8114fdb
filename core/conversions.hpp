// Conversions on the CPU between dtypes that are known only at run time.
#pragma once

#include "weft/device/map/loop.hpp"

namespace weft::detail {

/// Returns a loop that converts block 1 into block 0, and has no function. Requires `can_convert`.
HostLoop conversion_loop(DType from, DType to);

inline void convert_elements(HostLoop loop, const void* from, void* to, i64 count) {
  void* const blocks[] = {to, const_cast<void*>(from)};
  loop(nullptr, blocks, count);
}

}  // namespace weft::detail
