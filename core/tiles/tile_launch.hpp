#pragma once

#include "core/map_launches.hpp"

namespace weft::detail {

/// Writes the one launch of a map that is planned in tiles. The grid has its threads already.
void write_tile_launch(const MapProblem& problem, const TilePlan& tiles, MapLaunch& launch);

}  // namespace weft::detail
