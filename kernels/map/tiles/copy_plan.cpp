#include <algorithm>
#include <bit>
#include <numeric>

#include "core/support/integers.hpp"
#include "kernels/map/tiles/tile_plan.hpp"

namespace weft::detail {
namespace {

/// This many neighbouring threads should take pieces that are near each other in memory.
constexpr i64 neighbours_for_wide_pieces = 8;
constexpr i64 neighbours_for_narrow_pieces = 32;
/// Finding an item takes as many instructions as moving this many pieces.
constexpr i64 pieces_per_item = 10;
constexpr i64 fewest_pieces_per_thread = 8;

class CopyPlanner {
 public:
  CopyPlanner(const ProblemOperand& leader, const CopyGroup& group, const Staging& staging,
              const TileExtents& tile, const TileLimits& limits)
      : leader_(leader),
        tile_(tile),
        unit_(staging.unit),
        neighbours_(unit_ == widest_access ? neighbours_for_wide_pieces
                                           : neighbours_for_narrow_pieces) {
    const i64 spill = staging.has_edges && leader.use != Use::output ? 2 * (unit_ - 1) : 0;
    pieces_ = (staging.run_bytes[0] + spill) / unit_;
    for (int i = staging.run_axes; i < group.axes.size(); ++i) {
      if (tile[group.axes[i]] > 1) {
        axes_.push_back(group.axes[i]);
        runs_ *= tile[group.axes[i]];
      }
    }
    const i64 waves = pieces_ * runs_ / (fewest_pieces_per_thread * limits.wave_size);
    threads_ = std::min<i64>(
        limits.wave_size * static_cast<i64>(std::bit_floor<u64>(std::max<i64>(waves, 1))),
        limits.block_threads);
  }

  CopyPlan best() const {
    const i64 lanes = std::min(std::max(threads_ / runs_, neighbours_), pieces_);
    CopyPlan best{{-1, 1, axes_}, lanes};
    i64 least = cost(lanes * runs_, pieces_, lanes);
    i64 threads_before = pieces_;
    for (const int axis : axes_) {
      const i64 others = pieces_ * runs_ / tile_[axis];
      const i64 loop_threads = threads_along(axis, others, threads_before);
      if (const i64 along = cost(others * loop_threads, tile_[axis], loop_threads); along < least) {
        least = along;
        best = {{axis, loop_threads, axes_}, pieces_};
      }
      threads_before *= tile_[axis];
    }
    best.threads = threads_;
    return best;
  }

 private:
  /// Estimates the time for `items` that each take every `step`th one of `extent` pieces.
  i64 cost(i64 items, i64 extent, i64 step) const {
    return divide_up(items, threads_) * (pieces_per_item + divide_up(extent, step));
  }

  /// Returns how many threads share `axis`, in whole periods so that a thread's runs align alike.
  i64 threads_along(int axis, i64 others, i64 threads_before) const {
    const i64 period = unit_ / std::gcd(leader_.strides[axis], unit_);
    const i64 wanted = std::max(threads_ / others, neighbours_ / threads_before);
    return std::min(std::max(wanted / period, i64{1}) * period, tile_[axis]);
  }

  const ProblemOperand& leader_;
  const TileExtents& tile_;
  i64 unit_;
  i64 threads_;
  i64 neighbours_;
  /// The most pieces in one run.
  i64 pieces_;
  i64 runs_ = 1;
  AxisList axes_;
};

}  // namespace

void plan_copies(const Problem& problem, const TileLimits& limits, TilePlan& plan) {
  i64 next_thread = 0;
  for (int i = 0; i < plan.stagings.size(); ++i) {
    const CopyGroup& group = plan.copies.groups[i];
    CopyPlan& copy = plan.copy_plans.push_back(
        CopyPlanner(problem.operands[group.leader], group, plan.stagings[i], plan.extents, limits)
            .best());
    // The waves take turns, so that copies run side by side.
    copy.first_thread = next_thread + copy.threads <= limits.block_threads ? next_thread : 0;
    next_thread = copy.first_thread + copy.threads;
  }
}

}  // namespace weft::detail
