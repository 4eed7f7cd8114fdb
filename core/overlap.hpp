#pragma once

#include <string_view>

#include "core/problem.hpp"

namespace weft::detail {

/// Refuses any byte that an output shares with itself or another operand, unless that operand is
/// an input with exactly the output's elements. The outputs lie along the first `output_rank` axes.
void check_overlap(std::string_view call, const MapProblem& problem, int output_rank);

/// Whether some input has exactly this output's elements.
bool is_also_input(const MapProblem& problem, const MapOperand& output);

}  // namespace weft::detail
