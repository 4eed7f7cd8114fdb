#include "kernels/map/tiles/staging.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/support/integers.hpp"

namespace weft::detail {
namespace {

/// Offsets within a tile are 32-bit.
constexpr i64 max_tile_reach = i64{1} << 30;
/// A tile that the limit on its rank keeps smaller than this leaves most of a block idle.
constexpr i64 fewest_useful_elements = 512;

/// Returns the first of the group's axes that the tile cuts, or -1.
int first_cut_axis(const Problem& problem, const CopyGroup& group, const TileExtents& tile) {
  const auto* found = std::find_if(group.axes.begin(), group.axes.end(),
                                   [&](int axis) { return tile[axis] < problem.extents[axis]; });
  return found == group.axes.end() ? -1 : *found;
}

/// Returns the cost of ending one stretch of memory and starting another, where an input's is 1.
/// Measured on an H100, it is highest where two tiles write to the same sector.
double cost_of_a_stretch(const Problem& problem, const CopyGroup& group) {
  const ProblemOperand& leader = problem.operands[group.leader];
  if (leader.use == Use::output) {
    // Shorter strides will lie within a run.
    constexpr i64 usual_run_bytes = 256;
    i64 bits = static_cast<i64>(leader.address()) + leader.range.lowest + group.low;
    for (const int axis : group.axes) {
      bits |= std::abs(leader.strides[axis]) > usual_run_bytes ? leader.strides[axis] : 0;
    }
    return bits % sector_bytes == 0 ? 1 : 6;
  }
  // A broadcast input comes from the cache.
  double distinct = 1;
  for (const int axis : group.axes) {
    distinct *= static_cast<double>(problem.extents[axis]);
  }
  return std::max(distinct / static_cast<double>(problem.count), 0.05);
}

/// Grows a tile from one element, always along the axis that gains most.
class TileGrower {
 public:
  TileGrower(const Problem& problem, const CopyGroups& copies, i64 max_bytes)
      : problem_(problem), copies_(copies), max_bytes_(max_bytes) {
    tile_.fill(1);
    for (const CopyGroup& group : copies.groups) {
      weights_.push_back(cost_of_a_stretch(problem, group));
    }
  }

  std::optional<TileExtents> grow() {
    for (int axis = best_axis(); axis >= 0; axis = best_axis()) {
      const i64 before = tile_[axis];
      // The whole axis is better than leaving a sliver, since runs then go on into the next axis.
      const i64 whole = problem_.extents[axis];
      const bool has_grown = (whole <= 3 * before && try_extent(axis, whole)) ||
                             (whole > 2 * before && try_extent(axis, 2 * before));
      if (!has_grown) {
        stuck_ |= 1U << axis;
      }
    }
    use_spare_room();
    i64 elements = 1;
    for (int axis = 0; axis < problem_.rank; ++axis) {
      even_out(axis);
      elements *= tile_[axis];
    }
    if (hit_a_limit_ && elements < fewest_useful_elements) {
      return std::nullopt;
    }
    return tile_;
  }

 private:
  /// Returns the axis to grow, or -1. A group's cost is its weight divided by the length of its
  /// stretches, and doubling an axis halves that for the groups whose stretches end there.
  int best_axis() const {
    std::array<double, max_rank> gains{};
    for (int i = 0; i < copies_.groups.size(); ++i) {
      double stretch = 1;
      for (const int axis : copies_.groups[i].axes) {
        stretch *= static_cast<double>(tile_[axis]);
        if (tile_[axis] < problem_.extents[axis]) {
          gains[axis] += (stuck_ >> axis & 1) != 0 ? 0 : weights_[i] / stretch;
          break;
        }
      }
    }
    int best = 0;
    for (int axis = 1; axis < problem_.rank; ++axis) {
      // Of equal gains, the squarer tile is taken.
      best =
          std::pair(gains[axis], -tile_[axis]) > std::pair(gains[best], -tile_[best]) ? axis : best;
    }
    return gains[best] > 0 ? best : -1;
  }

  /// Doubling can leave almost half of the room, so one axis may still grow by half.
  void use_spare_room() {
    stuck_ = 0;
    for (int axis = best_axis(); axis >= 0; axis = best_axis()) {
      stuck_ |= 1U << axis;
      const i64 longer = tile_[axis] * 3 / 2;
      if (tile_[axis] > 1 && longer < problem_.extents[axis] && try_extent(axis, longer)) {
        return;
      }
    }
  }

  bool is_within_limits() const {
    const auto* const end = tile_.begin() + problem_.rank;
    const auto is_in_reach = [&](const ProblemOperand& operand) {
      i64 reach = 0;
      for (int axis = 0; axis < problem_.rank; ++axis) {
        reach += std::abs(operand.strides[axis]) * (tile_[axis] - 1);
      }
      return reach < max_tile_reach;
    };
    return problem_.rank - std::count(tile_.begin(), end, 1) <= max_tile_rank &&
           std::all_of(problem_.operands.begin(), problem_.operands.end(), is_in_reach);
  }

  bool try_extent(int axis, i64 extent) {
    const i64 before = std::exchange(tile_[axis], extent);
    const bool is_allowed = is_within_limits();
    hit_a_limit_ = hit_a_limit_ || !is_allowed;
    if (is_allowed && Stagings(problem_, copies_, tile_, Padding::least).bytes <= max_bytes_) {
      return true;
    }
    tile_[axis] = before;
    return false;
  }

  /// Shrinks the tile along `axis` so that as many tiles, still aligned, leave the last less empty.
  void even_out(int axis) {
    const i64 grain = std::clamp<i64>(tile_[axis] / 4, 1, widest_access);
    const i64 share = divide_up(problem_.extents[axis], tiles_along(problem_, tile_, axis));
    const i64 extent = round_up(share, grain);
    if (extent < tile_[axis]) {
      try_extent(axis, extent);
    }
  }

  const Problem& problem_;
  const CopyGroups& copies_;
  i64 max_bytes_;
  InlineVector<double, max_tile_operands> weights_;
  TileExtents tile_;
  u32 stuck_ = 0;
  bool hit_a_limit_ = false;
};

}  // namespace

std::optional<TileExtents> choose_tile(const Problem& problem, const CopyGroups& copies,
                                       i64 max_bytes) {
  return TileGrower(problem, copies, max_bytes).grow();
}

// Tiles that continue each other's runs share sectors and pages, so they should run at about the
// same time: their axes come first, and of those the shortest.
AxisList order_grid(const Problem& problem, const CopyGroups& copies, const TileExtents& tile) {
  std::array<i64, max_rank> lateness{};
  lateness.fill(problem.count);
  for (const CopyGroup& group : copies.groups) {
    if (const int axis = first_cut_axis(problem, group, tile); axis >= 0) {
      lateness[axis] = tiles_along(problem, tile, axis);
    }
  }
  AxisList axes;
  for (int axis = 0; axis < problem.rank; ++axis) {
    if (tile[axis] < problem.extents[axis]) {
      axes.push_back(axis);
    }
  }
  std::sort(axes.begin(), axes.end(),
            [&](int a, int b) { return std::pair(lateness[a], a) < std::pair(lateness[b], b); });
  return axes;
}

}  // namespace weft::detail
