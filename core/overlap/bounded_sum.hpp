// Decides whether a sum of bounded multiples can land in a range. Two strided views share a byte
// exactly when such a sum has a solution. The problem is NP-hard, so the search has a budget.
#pragma once

#include "weft/detail/inline_vector.hpp"
#include "weft/device/operands/arguments.hpp"

namespace weft::detail {

/// A term may be any multiple of `step`, from 0 to `most` times it.
struct Term {
  i64 step;
  i64 most;
};

using Terms = InlineVector<Term, 2 * max_rank>;

enum class Answer : u8 { no, yes, too_hard };

/// Decides whether the terms can add up to a value from `low` to `high`. Steps must not be
/// negative, and the largest sum must be at most 2^61. Each trial takes 1 from `budget`.
Answer can_sum_into(Terms terms, i64 low, i64 high, i64& budget);

}  // namespace weft::detail
