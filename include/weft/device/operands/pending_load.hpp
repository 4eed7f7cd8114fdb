// Holds `Count` elements of one input, between their loads from global memory and their first use.
#pragma once

#include "weft/device/operands/access.hpp"

namespace weft::detail {

template <class Policy, int Count>
class PendingLoad {
  /// Packing narrow elements into words would wait for each, and hold back the loads after them.
  static constexpr bool keeps_apart = Policy::is_fixed && Count > 1 &&
                                      Policy::accesses == flag_of(Access::strided) &&
                                      widest_element(Policy::dtypes) < 4;
  static constexpr int pieces = keeps_apart ? Count : 1;
  using Piece = OperandAccess<Policy, Count / pieces, GlobalMemory>;

 public:
  WEFT_DEVICE void start(Place place) {
    WEFT_UNROLL
    for (auto& raw : raw_) {
      Piece::fetch(place, raw);
      place.address += place.stride;
    }
  }

  template <class T>
  WEFT_DEVICE Lanes<T, Count> finish(const Place& place) const {
    if constexpr (keeps_apart) {
      return make_lanes<T>(IndicesUpTo<Count>{}, [&](int i) {
        return Piece::template convert<T>(place, raw_[i]).lane[0];
      });
    } else if constexpr (Policy::accesses == flag_of(Access::vector)) {
      auto arrived = raw_[0];
      WEFT_UNROLL
      for (u32& word : arrived.word) {
        need_now(word);
      }
      return Piece::template convert<T>(place, arrived);
    } else {
      return Piece::template convert<T>(place, raw_[0]);
    }
  }

 private:
  typename Piece::Raw raw_[pieces];
};

}  // namespace weft::detail
