// How a GPU reduction is shared among threads, blocks and launches.
#pragma once

#include "kernels/common/choices.hpp"
#include "kernels/common/pieces.hpp"
#include "kernels/reduce/walk.hpp"

namespace weft::detail {

/// Rounding errors grow with the length of one thread's chain.
inline constexpr i64 most_batches_in_part = 128;

struct TeamPlan {
  int size = 1;
  int per_block = 1;
  bool are_neighbours = true;
  int block_threads = 1;
  int shared_bytes = 0;
};

/// What is reduced into one slot, in one launch.
struct StepCounts {
  /// Along the first reduced axis.
  i64 row_vectors;
  i64 row_singles;
  i64 rows;

  i64 vectors() const { return row_vectors * rows; }
  i64 singles() const { return row_singles * rows; }
};

struct ReduceTeams {
  int wave_size;
  TeamPlan first_pass;
  /// Has meaning only with several parts.
  TeamPlan second_pass;
  /// Kept axes count slots, and reduced ones elements. Both are in the walk's order.
  Pieces kept;
  Pieces reduced;
  /// Of one of the reduced pieces.
  i64 parts_in_piece = 1;
  int partial_bytes;
  std::size_t workspace_bytes = 0;

  i64 parts() const { return parts_in_piece * reduced.count(); }
};

StepCounts count_steps(const ReduceProblem& problem, const ReduceWalk& walk, const Extents& piece);

/// Of neighbouring threads, as many as shared memory has room for.
TeamPlan largest_team(int accumulator_bytes, int wave_size);

/// Requires outputs that are not empty.
ReduceTeams plan_teams(const ReduceProblem& problem, const ReduceWalk& walk, const Target& target,
                       int accumulator_bytes, bool batch_invariant, const Forced& forced);

}  // namespace weft::detail
