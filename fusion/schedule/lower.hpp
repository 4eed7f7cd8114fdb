#pragma once

#include "fusion/schedule/partition.hpp"

namespace weft::detail::fusion {

/// Gives each of the partition's stages its inputs and its program, unless it makes it void.
void lower(const ScheduleRequest& request, Partition& partition);

}  // namespace weft::detail::fusion
