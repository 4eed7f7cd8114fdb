// Looks for a schedule with fewer kernels and less traffic than cutting alone gives.
//
// Take the backward pass of a norm, with an output for each element and a sum down each column.
// Both are pieces. The first is nestable, since a team of threads can share each row's mean. The
// second is not, but it reads the same inputs, so it rides on the first one's segment. That leaves
// parts, which a small reduction adds up in the next round.
#pragma once

#include <optional>

#include "fusion/schedule/schedule.hpp"

namespace weft::detail::fusion {

/// Returns nothing if it finds none that costs less than `plain`, the result of make_schedule.
std::optional<Schedule> merged_schedule(const ScheduleRequest& request, const Schedule& plain);

}  // namespace weft::detail::fusion
