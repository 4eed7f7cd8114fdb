// The plan of a map that goes through tiles in shared memory.
#pragma once

#include <optional>

#include "kernels/map/tiles/staging.hpp"

namespace weft::detail {

/// The decisions behind a TileWalk.
struct WalkPlan {
  /// The axis that a thread loops along, or -1, and the number of threads that share that axis.
  int loop_axis = -1;
  i64 loop_threads = 1;
  /// The order in which neighbouring threads step along the axes, the loop's among them.
  AxisList axes;

  i64 radix(int axis, const TileExtents& tile) const {
    return axis == loop_axis ? loop_threads : tile[axis];
  }
};

/// How threads share the copy of one group's runs. Neighbours take neighbouring pieces.
struct CopyPlan {
  WalkPlan runs;
  /// The threads that share a run.
  i64 lanes;
  i64 first_thread = 0;
  i64 threads = 0;
};

/// One operand as the map within a tile sees it.
struct SharedOperand {
  /// The strides in shared memory. The position operand keeps its own.
  Strides strides;
  i64 origin;
  /// A power of two that divides the address of every tile's first element there.
  int alignment;
};

struct TilePlan {
  explicit TilePlan(const Problem& problem) : copies(problem) {}

  CopyGroups copies;
  TileExtents extents;
  AxisList grid;
  i64 tiles = 1;
  /// These two have an item for each group.
  InlineVector<Staging, max_tile_operands> stagings;
  InlineVector<CopyPlan, max_tile_operands> copy_plans;
  InlineVector<SharedOperand, max_tile_operands> operands;
  i64 shared_bytes = 0;
  /// The walk of the map itself. Its loop is along the rows that slots are cut from.
  WalkPlan rows;
  bool spreads_slots = false;

  /// Returns how an operand's elements of a slot are reached in shared memory.
  Access access(const Problem& problem, int operand) const;
};

struct TileLimits {
  int wave_size;
  int block_threads;
  /// The most bytes of shared memory for one tile.
  i64 max_bytes;
};

/// Plans a problem of up to max_tile_operands. Leaves `plan` empty if tiles cannot serve it.
void plan_tiles(const Problem& problem, const TileLimits& limits, std::optional<TilePlan>& plan);

/// Sets the plan's `copy_plans`, which share each group's copy among threads.
void plan_copies(const Problem& problem, const TileLimits& limits, TilePlan& plan);

/// Sets `rows` and `spreads_slots` to what takes fewest instructions and bank conflicts.
void choose_rows(const Problem& problem, int wave_size, int block_threads, TilePlan& plan);

/// Works as plan_tiles, but looks up a layout that was met lately, because planning takes as long
/// as several launches. It neither waits nor allocates.
void recall_or_plan_tiles(const Problem& problem, const TileLimits& limits,
                          std::optional<TilePlan>& plan);

}  // namespace weft::detail
