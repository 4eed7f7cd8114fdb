#pragma once

#include "kernels/map/launches.hpp"

namespace weft::detail {

/// Writes the one launch of a map that is planned in tiles. The grid has its threads already.
void write_tile_launch(const Problem& problem, const TilePlan& tiles, KernelLaunch& launch);

}  // namespace weft::detail
