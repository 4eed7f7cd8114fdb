#pragma once

#include <optional>

#include "kernels/map/tiles/staging.hpp"

namespace weft::detail {

/// Returns the tile within `max_bytes` of shared memory whose operands are in the fewest, longest
/// stretches of memory, or nothing if the kernel's limits on rank and reach leave no useful tile.
std::optional<TileExtents> choose_tile(const Problem& problem, const CopyGroups& copies,
                                       i64 max_bytes);

/// Returns the axes that have several tiles, in the order in which blocks take them.
AxisList order_grid(const Problem& problem, const CopyGroups& copies, const TileExtents& tile);

}  // namespace weft::detail
