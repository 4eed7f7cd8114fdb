#include "kernels/reduce/launches.hpp"

#include <cstddef>

namespace weft::detail {
namespace {

Divider divider_of(i64 extent) {
  return Divider::by(static_cast<u32>(std::max<i64>(extent, 1)));
}

TeamLayout layout_of(const TeamPlan& plan, int wave_size, i64 items, Grid& grid) {
  grid.blocks = static_cast<u32>(divide_up(items, plan.per_block));
  grid.threads = plan.block_threads;
  grid.shared_bytes = plan.shared_bytes;
  return {divider_of(plan.are_neighbours ? plan.size : plan.per_block),
          static_cast<u32>(plan.size),
          static_cast<u32>(plan.per_block),
          plan.are_neighbours ? 1U : 0U,
          static_cast<u32>(wave_size),
          static_cast<u32>(items)};
}

/// Describes the box of the problem that one launch takes.
class BoxWriter {
 public:
  BoxWriter(const ReduceProblem& problem, const ReducePlan& plan, i64 kept_piece, i64 reduced_piece)
      : problem_(problem),
        walk_(plan.walk),
        teams_(plan.teams),
        kept_(teams_.kept[kept_piece]),
        reduced_(teams_.reduced[reduced_piece]),
        counts_(count_steps(problem, walk_, reduced_.extents)),
        reduced_rank_(std::clamp(walk_.reduced.size(), 1, walk_.kernel.rank - 1)),
        kept_rank_(std::clamp(walk_.kept.size(), 1, walk_.kernel.rank - reduced_rank_)) {}

  /// The caller adds the teams, the partials and the dependence.
  ReduceHeader header() const {
    ReduceHeader header{};
    i64 slots = 1;
    for (const i64 extent : kept_.extents) {
      slots *= extent;
    }
    header.kept_slots = divider_of(slots);
    header.vectors =
        steps_of(counts_.row_vectors, i64{teams_.first_pass.size} * walk_.kernel.unroll);
    header.singles = steps_of(counts_.row_singles, teams_.first_pass.size);
    header.row_vector_elements =
        walk_.kernel.vector == 1 ? 0 : static_cast<u32>(counts_.row_vectors * walk_.kernel.vector);
    describe_vectors(problem_, walk_, header);
    header.reduced_rank = reduced_rank_;
    header.rank = reduced_rank_ + kept_rank_;
    header.reduced_count = problem_.reduced_count;
    return header;
  }

  ReduceBody body() const {
    ReduceBody body{{walk_.operands.begin(), walk_.operands.end()},
                    {},
                    {walk_.vector_axis, lane_spacing()},
                    {}};
    add_axes(walk_.reduced, reduced_, reduced_rank_, body);
    add_axes(walk_.kept, kept_, kept_rank_, body);
    return body;
  }

 private:
  Steps steps_of(i64 in_row, i64 grain) const {
    const i64 count = in_row * counts_.rows;
    return {divider_of(in_row), static_cast<u32>(count),
            static_cast<u32>(round_up(divide_up(count, teams_.parts_in_piece), grain))};
  }

  i64 lane_spacing() const {
    if (!walk_.spreads) {
      return 1;
    }
    return walk_.kernel.across ? problem_.extents[walk_.vector_axis] / walk_.kernel.vector
                               : counts_.row_vectors;
  }

  /// A step goes to the next slot along a kept axis, and to the next element along a reduced one.
  i64 step_along(int axis) const {
    return axis == walk_.vector_axis && !walk_.spreads ? walk_.lanes() : 1;
  }

  void add_axes(const AxisList& axes, const Pieces::Box& box, int rank, ReduceBody& body) const {
    for (int i = 0; i < axes.size(); ++i) {
      body.starts[axes[i]] = box.starts[i] * step_along(axes[i]);
    }
    for (int i = 0; i < rank; ++i) {
      const int axis = axes.empty() ? -1 : axes[i];
      // The last axis of each kind takes what the others leave, with no division.
      body.axes.push_back(ReduceBody::Step{axis, step_along(axis),
                                           i + 1 < rank ? divider_of(box.extents[i]) : Divider{}});
    }
  }

  const ReduceProblem& problem_;
  const ReduceWalk& walk_;
  const ReduceTeams& teams_;
  Pieces::Box kept_;
  Pieces::Box reduced_;
  StepCounts counts_;
  int reduced_rank_;
  int kept_rank_;
};

}  // namespace

void describe_vectors(const ReduceProblem& problem, const ReduceWalk& walk, ReduceHeader& header) {
  header.slot_spacing = walk.spreads ? 1 : walk.kernel.vector;
  if (walk.peels) {
    const int size = size_of(problem.operands[problem.outputs].dtype);
    header.peel_mask = std::min(widest_access, walk.kernel.vector * size) - 1;
    header.peel_shift = std::countr_zero(static_cast<unsigned>(size));
  }
}

ReduceLaunches::ReduceLaunches(const ReduceProblem& problem, const ReducePlan& plan, u64 workspace)
    : problem_(problem),
      plan_(plan),
      workspace_(workspace),
      has_second_pass_(plan.teams.parts() > 1 && !plan.leaves_parts),
      per_kept_piece_(plan.teams.reduced.count() + (has_second_pass_ ? 1 : 0)) {}

void ReduceLaunches::write(i64 index, KernelLaunch& launch) const {
  const ReduceTeams& teams = plan_.teams;
  const bool combines = combines_parts(index);
  const i64 piece = combines ? 0 : index % per_kept_piece_;
  const BoxWriter box(problem_, plan_, index / per_kept_piece_, piece);
  ReduceHeader header = box.header();
  const i64 slots = header.kept_slots.divisor;
  const i64 outputs = slots * plan_.walk.lanes();

  Grid& grid = launch.grid;
  header.teams =
      combines ? layout_of(teams.second_pass, teams.wave_size, outputs, grid)
               : layout_of(teams.first_pass, teams.wave_size, slots * teams.parts_in_piece, grid);
  if (teams.parts() > 1 || plan_.leaves_parts) {
    header.partials = workspace_ + (piece * teams.parts_in_piece * outputs * teams.partial_bytes);
    header.parts_to_combine = combines ? static_cast<u32>(teams.parts()) : 0;
  }
  // The second pass is always set up while the first runs.
  grid.dependent = plan_.dependent_launch || combines;
  header.dependence =
      dependence_of(plan_.dependent_launch || (!combines && teams.parts() > 1), grid.blocks);

  box.body().write(header, problem_, launch);
}

}  // namespace weft::detail
