// What weft is timed against on a GPU. Each backend has a file of its own for these.
#pragma once

#include <cstddef>
#include <string_view>

#include "benchmarks/workload.hpp"

namespace bench {

/// The vendor's own copy within one device.
void gpu_copy(const weft::Stream& stream, void* to, const void* from, std::size_t bytes);

/// The workload through cub::DeviceTransform, or null where that cannot do it.
Runner cub_runner(std::string_view workload);

}  // namespace bench
