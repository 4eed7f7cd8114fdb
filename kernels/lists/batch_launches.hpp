// Shares a batch's rows among blocks, and writes its launches. `row` is any one of them.
#pragma once

#include "kernels/lists/batch.hpp"
#include "kernels/map/launches.hpp"
#include "kernels/reduce/launches.hpp"

namespace weft::detail {

std::vector<StoredLaunch> write_map_batch(const Batch& batch, const Problem& row,
                                          const MapPlan& plan, const Target& target);

/// Writes the first passes, in which each block leaves one part. `place_parts` then says where.
std::vector<StoredLaunch> write_reduce_batch(const Batch& batch, const ReduceProblem& row,
                                             const ReducePlan& plan, const Target& target,
                                             int accumulator_bytes);

/// Writes the second pass over all of a call's parts, for the kernel that `plan` has for some set.
StoredLaunch write_combination(const ReduceProblem& whole, const ReducePlan& plan,
                               const Target& target, int accumulator_bytes, i64 parts);

/// Where one set's own results go.
struct SetResult {
  std::vector<u64> addresses;
  i64 elements;
};

/// Writes the second passes that give each of a batch's sets its own results.
std::vector<StoredLaunch> write_set_combinations(const Batch& batch,
                                                 std::span<const SetResult> sets, ReduceProblem row,
                                                 const ReducePlan& plan, const Target& target,
                                                 int accumulator_bytes);

StoredLaunch place_parts(StoredLaunch launch, u64 address);

}  // namespace weft::detail
