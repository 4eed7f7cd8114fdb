// Combines arrays of accumulators in pairs, then pairs of pairs, as they arrive.
#pragma once

#include <bit>
#include <cstddef>

#include "backends/host/aligned_bytes.hpp"
#include "weft/device/reduce/loops.hpp"

namespace weft::detail::host {

/// Combining runs of 2^k arrays first gives the same tree, so threads can share a sequence of
/// arrays without changing its result.
class Cascade {
 public:
  Cascade(const HostReducer& loops, const void* reducer, i64 most_lanes, i64 most_arrays)
      : loops_(loops),
        reducer_(reducer),
        array_bytes_(most_lanes * loops.facts.accumulator_bytes),
        arrays_(array_bytes_ *
                (static_cast<i64>(std::bit_width(static_cast<u64>(most_arrays))) + 1)) {}

  void start(i64 lanes) {
    lanes_ = lanes;
    depth_ = 0;
    added_ = 0;
  }

  /// Returns where the next array is to be written, before `add` is called.
  std::byte* next() const { return array(depth_); }

  void add() {
    ++depth_;
    for (int pairs = std::countr_zero(++added_); pairs > 0; --pairs) {
      merge_last();
    }
  }

  std::byte* total() {
    if (depth_ == 0) {
      loops_.reset(reducer_, array(0), lanes_);
    }
    while (depth_ > 1) {
      merge_last();
    }
    return array(0);
  }

 private:
  std::byte* array(i64 depth) const { return arrays_.data() + (depth * array_bytes_); }

  void merge_last() {
    --depth_;
    loops_.merge(reducer_, array(depth_ - 1), array(depth_), lanes_);
  }

  const HostReducer& loops_;
  const void* reducer_;
  i64 array_bytes_;
  AlignedBytes arrays_;
  i64 lanes_ = 0;
  i64 depth_ = 0;
  u64 added_ = 0;
};

}  // namespace weft::detail::host
