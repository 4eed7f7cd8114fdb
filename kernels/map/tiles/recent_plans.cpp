#include "kernels/map/tiles/tile_plan.hpp"

#include <atomic>

namespace weft::detail {
namespace {

constexpr int remembered_plans = 64;

/// Holds all that plan_tiles reads. Of an address, that is its low bits and its place in a group.
using PlanKey = InlineVector<i64, 4 + max_rank + (max_tile_operands * (5 + max_rank))>;

void make_key(const Problem& problem, const TileLimits& limits, PlanKey& key) {
  const auto add = [&](auto... values) { (key.push_back(static_cast<i64>(values)), ...); };
  add(limits.wave_size, limits.block_threads, limits.max_bytes, problem.rank);
  for (int axis = 0; axis < problem.rank; ++axis) {
    add(problem.extents[axis]);
  }
  const CopyGroups copies(problem);
  for (int i = 0; i < problem.operands.size(); ++i) {
    const ProblemOperand& operand = problem.operands[i];
    add(operand.dtype, operand.use, copies.group_of[i]);
    if (operand.is_tensor()) {
      const ProblemOperand& leader = problem.operands[copies.groups[copies.group_of[i]].leader];
      add(operand.address() % sector_bytes, operand.address() - leader.address());
    }
    for (int axis = 0; axis < problem.rank; ++axis) {
      add(operand.strides[axis]);
    }
  }
}

struct Remembered {
  std::atomic_flag is_in_use;
  PlanKey key;
  std::optional<TilePlan> plan;
};

Remembered& place_of(const PlanKey& key) {
  static std::array<Remembered, remembered_plans> places;
  return places[hash_of(key) % remembered_plans];
}

}  // namespace

void recall_or_plan_tiles(const Problem& problem, const TileLimits& limits,
                          std::optional<TilePlan>& plan) {
  if (problem.operands.size() > max_tile_operands) {
    return;
  }
  PlanKey key;
  make_key(problem, limits, key);
  Remembered& place = place_of(key);
  if (place.is_in_use.test_and_set(std::memory_order_acquire)) {
    plan_tiles(problem, limits, plan);
    return;
  }
  if (place.key != key) {
    place.plan.reset();
    plan_tiles(problem, limits, place.plan);
    place.key = key;
  }
  plan = place.plan;
  place.is_in_use.clear(std::memory_order_release);
}

}  // namespace weft::detail
