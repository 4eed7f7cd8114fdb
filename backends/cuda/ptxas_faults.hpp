// Works around two wrong simplifications that ptxas makes. No option turns them off.
//
// - For sm_90 and later it merges two integer minima or maxima into one instruction, and loses the
//   negation of an operand: max(max(-a, b), c) gives max(a, b, c).
// - Where a choice between the integers 0 and 1 is read as the bits of an f16, it gives 1.0.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft::detail::cuda {

/// Returns `ptx` with an instruction added to stop each such simplification, or nothing if neither
/// can occur, as in nearly every kernel. `architecture` is 90 for sm_90.
std::optional<std::string> avoid_ptxas_faults(std::string_view ptx, int architecture);

}  // namespace weft::detail::cuda
