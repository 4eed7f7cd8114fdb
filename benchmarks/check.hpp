#pragma once

#include <cstdint>

#include "benchmarks/workload.hpp"

namespace bench {

/// How many elements of the fetched outputs differ from the workload's reference by more than
/// rounding explains. Every element is compared.
std::int64_t count_wrong(const Workload& workload, const Operands& operands, const Buffers& buffers,
                         bool fast_math);

}  // namespace bench
