// A few values that one thread holds.
#pragma once

#include "weft/device/vendors/vendor.hpp"

namespace weft::detail {

template <class T, int Count>
struct Lanes {
  T lane[Count];
};

/// Fills each lane i with `value(i)`. `T` needs no default constructor.
template <class T, class Source, int... Lane>
WEFT_INLINE Lanes<T, sizeof...(Lane)> make_lanes(Indices<Lane...> /*lanes*/, const Source& value) {
  return {{value(Lane)...}};
}

/// Combines `value(i)` in pairs, then pairs of pairs.
template <int Count, int First = 0, class Source, class Combine>
WEFT_INLINE auto fold_tree(const Source& value, const Combine& combine) {
  if constexpr (Count == 1) {
    return value(First);
  } else {
    return combine(fold_tree<Count / 2, First>(value, combine),
                   fold_tree<Count - (Count / 2), First + (Count / 2)>(value, combine));
  }
}

}  // namespace weft::detail
