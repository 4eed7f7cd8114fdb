#pragma once

#include "kernels/reduce/problem.hpp"
#include "weft/device/reduce/loops.hpp"

namespace weft::detail::host {

/// The result does not depend on the number of threads. Requires outputs that are not empty.
/// With `total`, there is one output, and its accumulator goes there instead.
void run_reduce(const ReduceProblem& problem, bool batch_invariant, const HostReducer& loops,
                const void* reducer, void* total, i64 most_threads);

/// Combines such accumulators, and writes the outputs of the problem that they are the parts of.
void finish_totals(ReduceProblem whole, const HostReducer& loops, const void* reducer,
                   std::span<const std::byte> totals);

}  // namespace weft::detail::host
