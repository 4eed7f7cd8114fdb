// The source of a row kernel. It has a pass over the row for each round of reductions, and a last
// one that stores.
#pragma once

#include "jit/fusion/row_plan.hpp"

namespace weft::detail::fusion {

/// The most computed values that an element keeps from one pass to a later one.
int count_held_values(const Program& program);

/// What follows the user's text.
std::string emit_rows(const Program& program, const RowVariant& variant, const Target& target);

}  // namespace weft::detail::fusion
