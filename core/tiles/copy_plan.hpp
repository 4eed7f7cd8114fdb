#pragma once

#include "core/tiles/tile_plan.hpp"

namespace weft::detail {

/// How threads share the copy of one group's runs. Neighbours take neighbouring pieces.
struct CopyPlan {
  WalkPlan runs;
  /// The threads that share a run.
  i64 lanes;
};

CopyPlan plan_copy(const MapOperand& leader, const CopyGroup& group, const Staging& staging,
                   const TileExtents& tile, int block_threads);

}  // namespace weft::detail
