#pragma once

#include "core/map_launches.hpp"

namespace weft::detail {

/// Writes the one launch of a map that is planned in tiles.
void write_tile_launch(const MapProblem& problem, const TilePlan& tiles, int block_threads,
                       MapLaunch& launch);

}  // namespace weft::detail
