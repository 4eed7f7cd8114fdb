// Looks for a schedule with fewer kernels and less traffic than cutting alone gives.
//
// Take the backward pass of a norm, with an output for each element and a sum down each column.
// Both are pieces. The first is nestable, since a team of threads can share each row's mean. The
// second is not, but it reads the same inputs, so it rides on the first one's segment. That leaves
// parts, which a small reduction adds up in the next round.
#pragma once

#include "fusion/merge/plain.hpp"

namespace weft::detail::fusion {

bool has_lists_or_selectors(const Outputs& outputs, const Inputs& inputs);

/// Returns `best`, which starts as the result of make_schedule, unless it finds a cheaper one.
PricedSchedule merged_if_cheaper(const ScheduleRequest& request, PricedSchedule best);

}  // namespace weft::detail::fusion
