#pragma once

#include "core/reduce/reduce_problem.hpp"
#include "weft/device/reduce/loops.hpp"

namespace weft::detail::host {

/// The result does not depend on the number of threads. Requires outputs that are not empty.
void run_reduce(const ReduceProblem& problem, bool batch_invariant, const HostReducer& loops,
                const void* reducer);

}  // namespace weft::detail::host
