// How a map is done in tiles.
#pragma once

#include <optional>

#include "kernels/map/tiles/staging.hpp"

namespace weft::detail {

/// The decisions behind a Walk.
struct WalkPlan {
  /// The axis that a thread loops along, or -1, and the threads that share it.
  int loop_axis = -1;
  i64 parts = 1;
  /// The order in which neighbouring threads step along the axes, the loop's among them.
  AxisList axes;

  i64 radix(int axis, const TileExtents& tile) const {
    return axis == loop_axis ? parts : tile[axis];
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
  /// In shared memory, but the index keeps its own.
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
  /// For each of the groups.
  InlineVector<Staging, max_tile_operands> stagings;
  InlineVector<CopyPlan, max_tile_operands> copy_plans;
  InlineVector<SharedOperand, max_tile_operands> operands;
  i64 shared_bytes = 0;
  /// Its loop is along the rows that slots are cut from.
  WalkPlan rows;
  bool spreads_slots = false;

  /// How a slot's elements of an operand are reached in shared memory.
  Access access(const Problem& problem, int operand) const;
};

struct TileLimits {
  int wave_size;
  int block_threads;
  /// Of shared memory.
  i64 max_bytes;
};

/// For at most max_tile_operands. Leaves `plan` empty where tiles cannot serve the problem.
void plan_tiles(const Problem& problem, const TileLimits& limits, std::optional<TilePlan>& plan);

/// Sets `copy_plans`.
void plan_copies(const Problem& problem, const TileLimits& limits, TilePlan& plan);

/// Sets `rows` and `spreads_slots` to what takes fewest instructions and bank conflicts.
void choose_rows(const Problem& problem, int wave_size, int block_threads, TilePlan& plan);

}  // namespace weft::detail
