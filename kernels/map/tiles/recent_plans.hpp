#pragma once

#include <optional>

#include "kernels/map/tiles/tile_plan.hpp"

namespace weft::detail {

/// Works as plan_tiles, but looks up a layout that was met lately, because planning takes as long
/// as several launches. It neither waits nor allocates.
void recall_or_plan_tiles(const Problem& problem, const TileLimits& limits,
                          std::optional<TilePlan>& plan);

}  // namespace weft::detail
