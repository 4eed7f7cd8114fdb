#pragma once

#include "core/problem.hpp"
#include "weft/device/map/loop.hpp"

namespace weft::detail::host {

/// Runs `kernel` over blocks small enough to stay in the first-level cache. A block that is dense
/// and of the kernel's dtype is used where it lies; any other goes through a buffer.
void run_map(const Problem& problem, const HostKernel& kernel, const void* function,
             i64 most_threads);

}  // namespace weft::detail::host
