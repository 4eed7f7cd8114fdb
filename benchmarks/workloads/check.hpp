#pragma once

#include <cstdint>

#include "benchmarks/workloads/workload.hpp"

namespace bench {

/// Returns how many elements of the fetched outputs differ from the workload's reference by more
/// than rounding explains. Every element is compared.
std::int64_t count_wrong(const Workload& workload, const Operands& operands, const Buffers& buffers,
                         bool fast_math);

std::int64_t count_wrong(const FusedWorkload& workload, const Operands& operands,
                         const Buffers& buffers, bool fast_math);

/// Does the same for a reduction. Its inputs must be dense and of f32 or bf16, and the axes that
/// it keeps must be next to each other.
std::int64_t count_wrong_totals(Statistic statistic, const Operands& operands,
                                const Buffers& inputs, const Buffers& outputs);

}  // namespace bench
