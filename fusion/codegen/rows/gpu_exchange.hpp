// Writes the code by which the threads of a row combine their totals: within a wave, then a block,
// then a cluster. Each step is a fixed tree, and the kernel has a barrier between two of them.
//
// Shared memory holds tables of totals. Each has a line for every wave or block, and a line has a
// column for every lane of the teams that are side by side.
#pragma once

#include "fusion/codegen/rows/kernel.hpp"
#include "kernels/common/line_writer.hpp"

namespace weft::detail::fusion {

/// Writes a statement of an exchange, from `reduce_wave` to `collect`, or a barrier. For reduction
/// number N, the code expects the variable `reducerN` and the type `TotalN`.
void emit_exchange(const Kernel& kernel, const Statement& statement, LineWriter& writer);

}  // namespace weft::detail::fusion
