#include "kernels/map/tiles/tile_plan.hpp"

#include <algorithm>
#include <bit>

#include "kernels/map/tiles/staging.hpp"

namespace weft::detail {
namespace {

/// A launch's index of a block must be below 2^31, and on HIP its threads below 2^32.
constexpr i64 max_grid_threads = (i64{1} << 32) - 1;

constexpr i64 bytes_of_scalar = sizeof(Payload);

SharedOperand share_tensor(const Problem& problem, const TilePlan& plan, int index) {
  const int group = plan.copies.group_of[index];
  const ProblemOperand& leader = problem.operands[plan.copies.groups[group].leader];
  const Staging& staging = plan.stagings[group];
  const i64 origin =
      staging.origin + static_cast<i64>(problem.operands[index].address() - leader.address());
  const u64 low_bits = staging.low_bits;
  u64 bits = (origin + (leader.address() & low_bits)) | widest_access;
  for (const int axis : plan.grid) {
    bits |= (leader.strides[axis] * plan.extents[axis]) & low_bits;
  }
  return {staging.strides, origin, 1 << std::countr_zero(bits)};
}

/// Keeps sectors whole only if the tile still fits, since a smaller tile would cost more than that.
void lay_out_shared_memory(const Problem& problem, i64 max_bytes, TilePlan& plan) {
  Stagings stagings(problem, plan.copies, plan.extents, Padding::whole_sectors);
  if (stagings.bytes > max_bytes) {
    stagings = Stagings(problem, plan.copies, plan.extents, Padding::least);
  }
  plan.stagings = stagings.of_group;
  plan.shared_bytes = stagings.bytes;
  for (int i = 0; i < problem.operands.size(); ++i) {
    const int group = plan.copies.group_of[i];
    if (group >= 0) {
      plan.operands.push_back(share_tensor(problem, plan, i));
    } else {
      plan.operands.push_back(SharedOperand{problem.operands[i].strides, plan.shared_bytes, 1});
      plan.shared_bytes += bytes_of_scalar;
    }
  }
}

}  // namespace

Access TilePlan::access(const Problem& problem, int operand) const {
  const ProblemOperand& given = problem.operands[operand];
  if (!given.is_tensor()) {
    return given.use == Use::index ? Access::index : Access::scalar;
  }
  const SharedOperand& shared = operands[operand];
  const int size = size_of(given.dtype);
  i64 bits = shared.alignment;
  for (int axis = 0; axis < problem.rank; ++axis) {
    bits |= axis != rows.loop_axis && extents[axis] > 1 ? shared.strides[axis] : 0;
  }
  const bool is_aligned = bits % std::min(widest_access, tile_vector * size) == 0;
  return shared.strides[rows.loop_axis] == size && is_aligned && !spreads_slots ? Access::vector
                                                                                : Access::strided;
}

void plan_tiles(const Problem& problem, const TileLimits& limits, std::optional<TilePlan>& plan) {
  TilePlan& tiled = plan.emplace(problem);
  const auto others =
      std::count_if(problem.operands.begin(), problem.operands.end(),
                    [](const ProblemOperand& operand) { return !operand.is_tensor(); });
  const i64 max_bytes = limits.max_bytes - (bytes_of_scalar * others);
  const std::optional<TileExtents> extents = choose_tile(problem, tiled.copies, max_bytes);
  if (!extents) {
    plan.reset();
    return;
  }
  tiled.extents = *extents;
  tiled.grid = order_grid(problem, tiled.copies, tiled.extents);
  for (const int axis : tiled.grid) {
    tiled.tiles *= tiles_along(problem, tiled.extents, axis);
  }
  if (tiled.grid.size() > max_grid_rank || tiled.tiles > max_grid_threads / limits.block_threads) {
    plan.reset();
    return;
  }
  lay_out_shared_memory(problem, max_bytes, tiled);
  plan_copies(problem, limits, tiled);
  choose_rows(problem, limits.wave_size, limits.block_threads, tiled);
}

}  // namespace weft::detail
