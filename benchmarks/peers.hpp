#pragma once

#include <string_view>

#include "benchmarks/workload.hpp"

namespace bench {

/// The workload through cub::DeviceTransform, or null where that cannot do it.
Runner cub_runner(std::string_view workload);

}  // namespace bench
