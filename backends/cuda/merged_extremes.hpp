// Works around a fault of ptxas. For sm_90 and later it merges two integer minima or maxima into
// one instruction of three operands, and loses the negation of one: max(max(-a, b), c) gives max(a,
// b, c). No option turns that off, so the PTX is changed.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft::detail::cuda {

/// Returns `ptx` with an instruction after each integer minimum and maximum that keeps it from
/// merging. Returns nothing if none of them takes a negated operand, as in nearly every kernel.
std::optional<std::string> keep_extremes_apart(std::string_view ptx);

}  // namespace weft::detail::cuda
