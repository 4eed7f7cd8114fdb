#pragma once

#include <string_view>

#include "benchmarks/workloads/workload.hpp"

namespace bench {

/// Returns a function that runs the workload through cub::DeviceTransform or cub::DeviceReduce, or
/// null if neither can express it.
Runner cub_runner(std::string_view workload);

}  // namespace bench
