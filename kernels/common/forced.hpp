// The planners take tiles, clusters, several parts and the rest only for large calls. This lets a
// test ask for them at any size, through `Options::forced`.
#pragma once

#include "weft/options.hpp"

namespace weft::detail {

/// Where a row kernel keeps a row's vectors from one pass to the next.
enum class Holding : u8 { registers, shared_memory, nowhere };

/// Each choice is taken wherever a kernel can serve it. The defaults force nothing.
struct Forced {
  /// The most of the CPU's threads that so many elements keep busy.
  i64 cpu_threads(i64 elements) const { return elements / thread_elements; }

  bool tiles = false;
  bool wide_offsets = false;
  /// Each thread takes as many slots of a map as its kernel allows.
  bool full_threads = false;
  /// The fewest elements for each of the CPU's threads. Less than the default is done sooner than
  /// another thread wakes.
  i64 thread_elements = 1 << 15;
  /// A power of two, from 64 on, that bounds one launch: the elements of a map, or the positions
  /// along either kind of axis of a reduction or a row kernel.
  i64 launch_room = i64{1} << 62;
  /// The most sets in one launch of a list's batch.
  u32 batch_sets = highest_integer<u32>;
  /// The parts that a reduction splits each output into, or 0.
  int parts = 0;
  /// A row kernel's blocks for each row, or 0 to let the length of the row decide.
  int cluster_blocks = 0;
  /// With `cluster_blocks`, the best place that the row may be held in.
  Holding holding = Holding::registers;
};

inline constexpr Forced nothing_forced;

inline const Forced& forced_by(const Options& options) {
  return options.forced != nullptr ? *options.forced : nothing_forced;
}

}  // namespace weft::detail
