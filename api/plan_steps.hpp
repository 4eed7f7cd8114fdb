// What each kernel of a plan does, as values that a test can read.
#pragma once

#include <vector>

#include "kernels/map/plan.hpp"
#include "kernels/reduce/launches.hpp"
#include "kernels/rows/plan.hpp"

namespace weft::detail {

/// The ways in which a kernel can go about its work. One kernel may use several.
enum class Way : u8 {
  cpu_map,
  cpu_reduce,
  cpu_rows,
  cpu_threads,
  map_rows,
  map_peeled,
  map_spread,
  map_singles,
  map_wide_offsets,
  map_in_pieces,
  map_tiles,
  map_tiles_spread,
  map_batch,
  reduce_along,
  reduce_across,
  reduce_peeled,
  reduce_spread,
  reduce_split,
  reduce_in_pieces,
  reduce_batch,
  rows_in_registers,
  rows_in_shared_memory,
  rows_not_held,
  rows_in_cluster,
  rows_across,
  rows_peeled,
  rows_in_pieces,
  count,
};

struct PlanStep {
  Problem problem;
  std::vector<Way> ways;
};

PlanStep step_of(const Problem& problem, const MapPlan& plan, const Target& target);
PlanStep step_of(const ReduceProblem& problem, const ReducePlan& plan, const Target& target);
PlanStep step_of(const fusion::RowPlan& plan);

}  // namespace weft::detail
