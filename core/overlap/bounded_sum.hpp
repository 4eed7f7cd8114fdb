// Decides whether a sum of bounded multiples can land in a range. Two strided views share a byte
// exactly when such a sum has a solution. The problem is NP-hard, so the search has a budget.
#pragma once

#include "weft/detail/inline_vector.hpp"
#include "weft/device/operands/arguments.hpp"

namespace weft::detail {

/// Any of 0, `step`, ... `most` times `step`.
struct Term {
  i64 step;
  i64 most;
};

using Terms = InlineVector<Term, 2 * max_rank>;

enum class Answer : u8 { no, yes, too_hard };

/// Steps are not negative, and the largest sum is at most 2^61. Each trial takes 1 from `budget`.
Answer can_sum_into(Terms terms, i64 low, i64 high, i64& budget);

}  // namespace weft::detail
