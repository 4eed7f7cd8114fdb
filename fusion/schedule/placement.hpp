// Gives offsets in one memory to values, so that those whose lifetimes do not meet may share it.
#pragma once

#include <vector>

#include "weft/device/vendors/traits.hpp"

namespace weft::detail::fusion {

struct Placed {
  i64 bytes;
  /// The first and the last step at which it is in use.
  int first;
  int last;
  i64 offset = 0;
};

/// Sets each offset to a multiple of `alignment`, and returns the bytes that they take in all.
i64 place_by_lifetime(std::vector<Placed>& blocks, i64 alignment);

}  // namespace weft::detail::fusion
