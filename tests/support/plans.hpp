// Reads what each kernel of a plan does, as values.
#pragma once

#include <vector>

#include "kernels/map/work.hpp"
#include "kernels/nest/work.hpp"
#include "kernels/reduce/work.hpp"
#include "kernels/rows/work.hpp"
#include "pipeline/call.hpp"

namespace test {

/// The ways in which a kernel can go about its work. One kernel may use several.
enum class Way : std::uint8_t {
  cpu_map,
  cpu_reduce,
  cpu_rows,
  cpu_nest,
  cpu_nest_riders,
  cpu_lines,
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
  // These are in the order of LineKernel.
  scan,
  segments,
  sorted_segments,
  tally,
  top,
  sort,
  nest_vectors,
  nest_unrolled,
  nest_with_tail,
  nest_segments,
  nest_runs,
  nest_patches,
  nest_teams,
  nest_large_teams,
  nest_riders,
  nest_global_riders,
  count,
};

struct PlanStep {
  const weft::detail::Problem& problem;
  std::vector<Way> ways;
};

/// Returns one step for each kernel. They refer to the plan.
std::vector<PlanStep> steps_of(const weft::Plan& plan);

/// Returns whether the plan's first kernel goes about its work in all of these ways.
bool uses(const weft::Plan& plan, std::initializer_list<Way> ways);

/// Returns a kernel's work, which refers to the plan. Throws if it is of another family.
template <class Work>
const Work& work_of(const weft::Plan& plan, int kernel = 0) {
  return dynamic_cast<const Work&>(*weft::detail::PlanDetails::of(plan).facts.kernels.at(kernel));
}

// These return copies, so they may be given a temporary.
inline weft::detail::MapPlan map_plan(const weft::Plan& plan) {
  return work_of<weft::detail::MapWork>(plan).plan();
}
inline weft::detail::ReducePlan reduce_plan(const weft::Plan& plan) {
  return work_of<weft::detail::ReduceWork>(plan).plan();
}
inline weft::detail::RowPlan row_plan(const weft::Plan& plan) {
  return work_of<weft::detail::RowWork>(plan).plan();
}

inline weft::detail::NestPlan nest_plan(const weft::Plan& plan, int kernel = 0) {
  return work_of<weft::detail::NestWork>(plan, kernel).plan();
}

using Widths = std::vector<int>;
/// Returns the bytes of a vectorised access to each operand of a map, or 0 for any other access.
Widths vector_bytes(const weft::Plan& plan);

}  // namespace test
