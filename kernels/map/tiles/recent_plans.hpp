#pragma once

#include <optional>

#include "kernels/map/tiles/tile_plan.hpp"

namespace weft::detail {

/// As plan_tiles, which takes several launches' time, but a layout that was met lately is only
/// looked up. It neither waits nor allocates.
void recall_or_plan_tiles(const Problem& problem, const TileLimits& limits,
                          std::optional<TilePlan>& plan);

}  // namespace weft::detail
