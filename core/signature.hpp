#pragma once

#include <string_view>

#include "core/problem.hpp"

namespace weft::detail {

/// Refuses operands whose number, dtypes or roles are not those that source text was compiled for.
void check_signature(std::string_view call, const MapProblem& first, const MapProblem& given);

}  // namespace weft::detail
