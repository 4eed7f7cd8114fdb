#pragma once

#include <string_view>

#include "core/problem.hpp"

namespace weft::detail {

/// Refuses any byte that an output shares with itself or another operand, unless that operand is
/// an input with exactly the output's elements.
void check_overlap(std::string_view call, const MapProblem& problem);

/// Whether each element of `a` is the same bytes as that element of `b`.
bool same_elements(const MapProblem& problem, const MapOperand& a, const MapOperand& b);

}  // namespace weft::detail
