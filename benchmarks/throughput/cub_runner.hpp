#pragma once

#include <string_view>

#include "benchmarks/workloads/workload.hpp"

namespace bench {

/// The workload through cub::DeviceTransform or cub::DeviceReduce, or null where they cannot do it.
Runner cub_runner(std::string_view workload);

}  // namespace bench
