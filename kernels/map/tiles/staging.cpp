#include "kernels/map/tiles/staging.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace weft::detail {
namespace {

/// An output's run of fewer narrow pieces than this moves as those, not as wide pieces with edges.
constexpr i64 fewest_pieces_with_edges = 64;
constexpr i64 widest_group = 64;
/// A shorter run would lose more room than it gains by keeping its sectors whole.
constexpr i64 shortest_run_of_sectors = i64{2} * sector_bytes;

AxisList axes_by_stride(const Problem& problem, const ProblemOperand& operand) {
  AxisList axes;
  for (int axis = 0; axis < problem.rank; ++axis) {
    if (operand.strides[axis] != 0) {
      axes.push_back(axis);
    }
  }
  std::sort(axes.begin(), axes.end(), [&](int a, int b) {
    return std::pair(std::abs(operand.strides[a]), a) < std::pair(std::abs(operand.strides[b]), b);
  });
  return axes;
}

bool try_to_join(const Problem& problem, CopyGroup& group, const ProblemOperand& operand) {
  const ProblemOperand& leader = problem.operands[group.leader];
  // A placeholder's address says nothing of its neighbours.
  if (!operand.has_memory || !leader.has_memory || operand.use != leader.use ||
      operand.dtype != leader.dtype || !problem.have_same_strides(leader, operand)) {
    return false;
  }
  const auto low = static_cast<i64>(operand.address() - leader.address());
  if (low < -widest_group || low > widest_group) {
    return false;
  }
  const i64 high = low + size_of(operand.dtype);
  // Inputs' spans must overlap, or the bytes between them might belong to no one.
  const bool joins = operand.use == Use::output
                         ? low == group.high || high == group.low
                         : std::abs(low) <= leader.range.highest - leader.range.lowest;
  if (joins) {
    group.low = std::min(group.low, low);
    group.high = std::max(group.high, high);
  }
  return joins;
}

/// Returns whether the two groups have the same layout, and the same `low_bits` in their addresses.
bool are_twins(const Problem& problem, const CopyGroup& a, const CopyGroup& b, u64 low_bits) {
  const ProblemOperand& first = problem.operands[a.leader];
  const ProblemOperand& second = problem.operands[b.leader];
  return a.low == b.low && a.high == b.high && problem.have_same_strides(first, second) &&
         ((first.address() - second.address()) & low_bits) == 0;
}

}  // namespace

CopyGroups::CopyGroups(const Problem& problem) {
  group_of.fill(-1);
  const int count = problem.operands.size();
  for (int leader = 0; leader < count; ++leader) {
    const ProblemOperand& operand = problem.operands[leader];
    if (!operand.is_tensor() || group_of[leader] >= 0) {
      continue;
    }
    group_of[leader] = groups.size();
    CopyGroup& group = groups.push_back(
        CopyGroup{leader, 0, size_of(operand.dtype), axes_by_stride(problem, operand)});
    for (int i = leader + 1; i < count; ++i) {
      if (group_of[i] < 0 && try_to_join(problem, group, problem.operands[i])) {
        group_of[i] = group_of[leader];
        // An output that was passed over may now be adjacent.
        i = leader;
      }
    }
  }
}

Staging::Staging(const Problem& problem, const CopyGroup& group, const TileExtents& tile,
                 Padding padding)
    : run_start{group.low, group.low}, run_bytes{group.high - group.low, group.high - group.low} {
  find_run(problem, group, tile);
  choose_unit(problem, group, tile);
  place_runs(problem, group, tile, padding);
}

void Staging::find_run(const Problem& problem, const CopyGroup& group, const TileExtents& tile) {
  const ProblemOperand& operand = problem.operands[group.leader];
  for (const int axis : group.axes) {
    const i64 stride = operand.strides[axis];
    const i64 gap = std::abs(stride) - run_bytes[0];
    // Memory moves whole sectors, so a shorter gap in an input costs nothing.
    if (operand.use == Use::output ? gap != 0 : gap >= sector_bytes) {
      return;
    }
    const std::array extents = {tile[axis], last_extent(problem, tile, axis)};
    for (int i = 0; i < 2; ++i) {
      run_bytes[i] += std::abs(stride) * (extents[i] - 1);
      run_start[i] += std::min<i64>(stride, 0) * (extents[i] - 1);
    }
    strides[axis] = stride;
    ++run_axes;
    if (tile[axis] != problem.extents[axis]) {
      return;
    }
  }
}

void Staging::choose_unit(const Problem& problem, const CopyGroup& group, const TileExtents& tile) {
  const ProblemOperand& operand = problem.operands[group.leader];
  u64 bits = (operand.address() + run_start[0]) | run_bytes[0] | run_bytes[1] | widest_access;
  for (int i = 0; i < group.axes.size(); ++i) {
    const int axis = group.axes[i];
    if (i >= run_axes) {
      bits |= operand.strides[axis];
    } else if (tile[axis] != problem.extents[axis]) {
      bits |= operand.strides[axis] * tile[axis];
    }
  }
  const int alignment = 1 << std::countr_zero(bits);
  if (operand.use == Use::output && run_bytes[0] < fewest_pieces_with_edges * alignment) {
    unit = alignment;
  }
  has_edges = alignment < unit;
}

void Staging::place_runs(const Problem& problem, const CopyGroup& group, const TileExtents& tile,
                         Padding padding) {
  const ProblemOperand& operand = problem.operands[group.leader];
  // An input's pieces reach past its run, and must not land on the next one.
  const i64 slack = has_edges && operand.use != Use::output ? unit - 1 : 0;
  // One-byte elements would lose more than they gain, since whole sectors leave some banks unused.
  const bool keeps_sectors = padding == Padding::whole_sectors && operand.use != Use::output &&
                             size_of(operand.dtype) > 1 && run_bytes[0] >= shortest_run_of_sectors;
  const int grain = keeps_sectors ? sector_bytes : unit;
  const int crowded_pitch = 2 * std::max(grain, widest_access);
  i64 reach = run_bytes[0];
  for (int i = run_axes; i < group.axes.size(); ++i) {
    const int axis = group.axes[i];
    if (tile[axis] == 1) {
      continue;
    }
    i64 pitch = reach + slack;
    pitch += (operand.strides[axis] - pitch) & (grain - 1);
    // With a pitch near a multiple of `crowded_pitch`, runs would start in only a few banks.
    while ((pitch + 4) % crowded_pitch < 8 && pitch >= 28) {
      pitch += std::max(grain, 4);
    }
    strides[axis] = pitch;
    reach += pitch * (tile[axis] - 1);
  }
  low_bits = grain - 1;
  origin = round_up(-run_start[0], sector_bytes);
  bytes = round_up(origin + run_start[0] + reach + low_bits, sector_bytes);
}

Stagings::Stagings(const Problem& problem, const CopyGroups& copies, const TileExtents& tile,
                   Padding padding) {
  for (const CopyGroup& group : copies.groups) {
    of_group.push_back(problem, group, tile, padding);
  }
  const auto is_output = [&](int group) {
    return problem.operands[copies.groups[group].leader].use == Use::output;
  };
  u32 overwritten = 0;
  // The inputs come last, and are placed first.
  for (int group = of_group.size() - 1; group >= 0; --group) {
    Staging& staging = of_group[group];
    const auto can_overwrite = [&](int other) {
      return is_output(group) && !is_output(other) && (overwritten >> other & 1) == 0 &&
             staging.run_axes == of_group[other].run_axes &&
             are_twins(problem, copies.groups[group], copies.groups[other],
                       of_group[other].low_bits);
    };
    int twin = group + 1;
    while (twin < of_group.size() && !can_overwrite(twin)) {
      ++twin;
    }
    if (twin < of_group.size()) {
      overwritten |= 1U << twin;
      staging.strides = of_group[twin].strides;
      staging.origin = of_group[twin].origin;
      staging.low_bits = of_group[twin].low_bits;
    } else {
      staging.origin += bytes;
      bytes += staging.bytes;
    }
  }
}

}  // namespace weft::detail
