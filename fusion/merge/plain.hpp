// Hands part of a graph to the scheduler of maps, reductions and row kernels, and prices the
// result.
#pragma once

#include <span>

#include "fusion/nest/segment.hpp"

namespace weft::detail::fusion {

/// Costs are times, given as the bytes that a copy would move in them.
struct PricedSchedule {
  Schedule schedule;
  double cost = 0;
};

double launch_cost(const Target& target);
double cost_of(const ScheduleRequest& request, const Schedule& schedule);
/// Whether a nest or a rewrite could do better. If not, a call need not spend time on trying.
bool may_be_improved(const ScheduleRequest& request, const Schedule& schedule);

/// Schedules some pieces from the nodes that are stored. The result's temporaries are numbered on
/// from the context's. Throws `Unfit` if they need more operands than a call can have.
PricedSchedule plain_schedule(const NestContext& context, std::span<const Piece> pieces);

}  // namespace weft::detail::fusion
