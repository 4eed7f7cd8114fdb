#include "kernels/map/launches.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace weft::detail {
namespace {

static_assert(sizeof(TileArguments<max_tile_operands>) <= max_argument_bytes);
static_assert(offsetof(TileArguments<1>, operands) == sizeof(TileHeader));

class TileWriter {
 public:
  TileWriter(const Problem& problem, const TilePlan& plan) : problem_(problem), plan_(plan) {
    for (int i = 0; i < plan.grid.size(); ++i) {
      axis_bits_[plan.grid[i]] = 1U << i;
    }
  }

  TileHeader header() const {
    TileHeader header{};
    for (const int axis : plan_.grid) {
      header.grid[header.grid_rank++] =
          Divider::by(static_cast<u32>(tiles_along(problem_, plan_.extents, axis)));
    }
    header.walk = walk_of(plan_.rows);
    header.spreads_slots = plan_.spreads_slots ? 1 : 0;
    return header;
  }

  TileOperand operand(int index) const {
    const int group = plan_.copies.group_of[index];
    const int leader = group < 0 ? index : plan_.copies.groups[group].leader;
    const ProblemOperand& given = problem_.operands[leader];
    const SharedOperand& shared = plan_.operands[index];
    TileOperand operand{};
    operand.argument = argument_of(given, {plan_.access(problem_, index), 0});
    for (int i = 0; i < plan_.grid.size(); ++i) {
      operand.grid_strides[i] = given.strides[plan_.grid[i]] * plan_.extents[plan_.grid[i]];
    }
    operand.shared_origin = static_cast<u32>(shared.origin);
    operand.row_stride = static_cast<i32>(shared.strides[plan_.rows.loop_axis]);
    for_each_digit(plan_.rows, [&](int digit, int axis) {
      operand.digit_strides[digit] =
          axis == plan_.rows.loop_axis ? 0 : static_cast<i32>(shared.strides[axis]);
    });
    if (group >= 0) {
      operand.low_bits = plan_.stagings[group].low_bits;
      if (leader == index) {
        operand.copy =
            copy_of(plan_.copies.groups[group], plan_.stagings[group], plan_.copy_plans[group]);
      }
    } else if (given.use != Use::index) {
      operand.copy.threads = 1;
    }
    return operand;
  }

 private:
  template <class Visit>
  void for_each_digit(const WalkPlan& walk, Visit visit) const {
    int digit = 0;
    for (const int axis : walk.axes) {
      if (walk.radix(axis, plan_.extents) > 1) {
        visit(digit++, axis);
      }
    }
  }

  Ragged extent_of(int axis) const {
    return {static_cast<u32>(plan_.extents[axis]),
            static_cast<u32>(last_extent(problem_, plan_.extents, axis)), axis_bits_[axis]};
  }

  TileWalk walk_of(const WalkPlan& planned) const {
    TileWalk walk{};
    walk.items = 1;
    walk.loop_extent = planned.loop_axis < 0 ? Ragged{1, 1, 0} : extent_of(planned.loop_axis);
    walk.loop_step = static_cast<u32>(planned.loop_threads);
    for_each_digit(planned, [&](int digit, int axis) {
      const auto radix = static_cast<u32>(planned.radix(axis, plan_.extents));
      const bool is_loop = axis == planned.loop_axis;
      walk.digits[digit] = {Divider::by(radix), extent_of(axis).last,
                            is_loop ? 0 : axis_bits_[axis], is_loop ? 1U : 0U};
      walk.items *= radix;
      ++walk.digit_count;
    });
    return walk;
  }

  TileCopy copy_of(const CopyGroup& group, const Staging& staging, const CopyPlan& planned) const {
    const ProblemOperand& leader = problem_.operands[group.leader];
    const WalkPlan& runs = planned.runs;
    const i64 lanes = planned.lanes;
    const auto strides_along = [&](int axis) {
      return TileCopy::Strides{static_cast<i32>(leader.strides[axis]),
                               static_cast<i32>(staging.strides[axis])};
    };
    const u32 run_bit = staging.run_axes == 0 ? 0 : axis_bits_[group.axes[staging.run_axes - 1]];
    const auto ragged = [&](const std::array<i64, 2>& values) {
      return Ragged{static_cast<u32>(values[0]), static_cast<u32>(values[1]), run_bit};
    };

    TileCopy copy{};
    copy.first_thread = static_cast<u32>(planned.first_thread);
    copy.threads = static_cast<u32>(planned.threads);
    copy.walk = walk_of(runs);
    copy.walk.items *= static_cast<u32>(lanes);
    copy.lanes = Divider::by(static_cast<u32>(lanes));
    copy.run_bytes = ragged(staging.run_bytes);
    copy.run_start = ragged(staging.run_start);
    copy.unit = staging.unit;
    copy.has_edges = staging.has_edges ? 1 : 0;
    if (runs.loop_axis >= 0) {
      copy.loop = strides_along(runs.loop_axis);
      const auto loop_threads = static_cast<i32>(runs.loop_threads);
      copy.step = {copy.loop.global * loop_threads, copy.loop.shared * loop_threads};
    } else {
      copy.step.global = copy.step.shared = static_cast<i32>(lanes * staging.unit);
    }
    for_each_digit(runs, [&](int digit, int axis) { copy.digits[digit] = strides_along(axis); });
    copy.span_begin = leader.address() + leader.range.lowest + group.low;
    copy.span_end = leader.address() + leader.range.highest + group.high;
    return copy;
  }

  const Problem& problem_;
  const TilePlan& plan_;
  std::array<u32, max_rank> axis_bits_{};
};

}  // namespace

void write_tile_launch(const Problem& problem, const TilePlan& tiles, KernelLaunch& launch) {
  const TileWriter writer(problem, tiles);
  TileHeader header = writer.header();
  header.dependence = dependence_of(launch.grid.dependent, static_cast<u32>(tiles.tiles));
  std::memcpy(launch.arguments.data(), &header, sizeof(header));
  for (int i = 0; i < problem.operands.size(); ++i) {
    const TileOperand operand = writer.operand(i);
    std::memcpy(&launch.arguments[sizeof(header) + (i * sizeof(operand))], &operand,
                sizeof(operand));
  }
  launch.grid.blocks = static_cast<u32>(tiles.tiles);
  launch.grid.shared_bytes = static_cast<u32>(tiles.shared_bytes);
}

}  // namespace weft::detail
