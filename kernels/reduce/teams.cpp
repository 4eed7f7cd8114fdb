#include "kernels/reduce/teams.hpp"

namespace weft::detail {
namespace {

constexpr i64 most_threads = reduce_block_threads;
/// Every GPU gives a block this much shared memory without being asked.
constexpr i64 most_shared_bytes = 48 << 10;
/// Steps, items and threads are counted in 32 bits, with room to step past the end.
constexpr i64 launch_room = i64{1} << 30;
constexpr i64 least_workspace_limit = 1 << 20;

// The figures below were measured on an H100.
constexpr i64 resident_threads_per_unit = 2048;
/// A second launch, or a larger team's exchange, is worth it past this many batches of loads.
constexpr i64 many_batches = 8;
constexpr i64 fewest_batches_in_part = 4;
/// The most bytes of a short row that one thread takes.
constexpr i64 short_row_share = 24;
/// A block keeps this many teams side by side in columns of vectors, and of single elements.
constexpr i64 vectors_side_by_side = 32;
constexpr i64 elements_side_by_side = 128;

/// A batch-invariant team is small enough to read whole sectors of columns, yet enough for a row.
constexpr i64 invariant_team = 16;
constexpr i64 invariant_batches_in_part = 32;

Extents kept_slot_extents(const ReduceProblem& problem, const ReduceWalk& walk) {
  Extents slots;
  for (const int axis : walk.kept) {
    const i64 extent = problem.extents[axis];
    // Where a spread axis does not divide, its last slots repeat some outputs.
    const i64 vectors = axis == walk.vector_axis ? extent / walk.lanes() : 0;
    slots.push_back(extent - (vectors * (walk.lanes() - 1)));
  }
  return slots;
}

/// `period` is the number of neighbouring teams that should stay in one block, if they fit.
TeamPlan place_teams(i64 size, bool are_neighbours, i64 period, i64 value_bytes, i64 wave_size) {
  if (size == 1 || (!are_neighbours && most_threads * value_bytes > most_shared_bytes)) {
    are_neighbours = true;
    size = power_of_two_below(size);
  }
  const i64 wave_bytes = most_threads / wave_size * value_bytes;
  if (are_neighbours && wave_bytes > most_shared_bytes) {
    size = std::min(size, wave_size);
  }
  i64 per_block = most_threads / size;
  if (!are_neighbours && period < per_block) {
    per_block -= per_block % period;
  }
  const i64 threads = round_up(per_block * size, wave_size);
  const i64 shared_bytes =
      are_neighbours ? (size > wave_size ? wave_bytes : 0) : threads * value_bytes;
  return {static_cast<int>(size), static_cast<int>(per_block), are_neighbours,
          static_cast<int>(threads), static_cast<int>(shared_bytes)};
}

/// Chooses the size of a team and the number of parts, for speed.
class WorkDivider {
 public:
  WorkDivider(const ReduceWalk& walk, const Target& target, i64 slots, StepCounts counts)
      : walk_(walk),
        wave_size_(target.wave_size),
        resident_(resident_threads_per_unit * target.compute_units),
        slots_(slots),
        counts_(counts),
        steps_(counts.vectors() + counts.singles()) {}

  i64 batches(i64 team) const { return divide_up(steps_, team * walk_.kernel.unroll); }

  i64 row_team(i64 element_bytes) const {
    // The ends of a peeled row are many steps, but few bytes.
    i64 size = power_of_two_below(steps_ / walk_.kernel.unroll / (walk_.peels ? 2 : 1));
    if (walk_.kernel.across) {
      size = counts_.rows == 1
                 ? power_of_two_above(divide_up(steps_ * element_bytes, short_row_share))
                 : power_of_two_below(counts_.row_vectors);
    }
    size = std::min(size, wave_size_);
    while (size < most_threads &&
           (batches(size) > many_batches || (batches(size) > 1 && slots_ < resident_ / size))) {
      size *= 2;
    }
    return size;
  }

  /// Returns a team size that leaves enough teams side by side to read long runs of each row.
  i64 column_team() const {
    const i64 side_by_side =
        std::min<i64>(slots_, walk_.kernel.across && !walk_.spreads ? vectors_side_by_side
                                                                    : elements_side_by_side);
    return std::clamp<i64>(batches(1) / fewest_batches_in_part, 1, most_threads / side_by_side);
  }

  i64 parts(i64 team) const {
    const i64 all = batches(team);
    const bool is_worth_it = all > many_batches && slots_ < resident_ / team / 2;
    const i64 to_fill =
        is_worth_it ? std::min(resident_ / (slots_ * team), all / fewest_batches_in_part) : 1;
    return std::max(to_fill, divide_up(all, most_batches_in_part));
  }

 private:
  const ReduceWalk& walk_;
  i64 wave_size_;
  i64 resident_;
  i64 slots_;
  StepCounts counts_;
  i64 steps_;
};

}  // namespace

StepCounts count_steps(const ReduceProblem& problem, const ReduceWalk& walk, const Extents& piece) {
  const i64 row = piece.empty() ? problem.reduced_count : piece[0];
  i64 rows = 1;
  for (const i64 extent : std::span(piece.begin(), piece.end()).subspan(piece.empty() ? 0 : 1)) {
    rows *= extent;
  }
  if (walk.kernel.across) {
    return {row, 0, rows};
  }
  const int vector = walk.kernel.vector;
  const i64 vectors = std::max<i64>(row - (walk.peels ? vector - 1 : 0), 0) / vector;
  return {vectors, row - (vectors * vector), rows};
}

TeamPlan largest_team(int accumulator_bytes, int wave_size) {
  return place_teams(most_threads, true, 1, round_up(accumulator_bytes, 4), wave_size);
}

ReduceTeams plan_teams(const ReduceProblem& problem, const ReduceWalk& walk, const Target& target,
                       int accumulator_bytes, bool batch_invariant, const Forced& forced) {
  ReduceTeams teams;
  teams.wave_size = target.wave_size;
  teams.partial_bytes = static_cast<int>(round_up(accumulator_bytes, 4));
  const i64 slot_bytes = i64{teams.partial_bytes} * walk.lanes();

  Extents reduced;
  for (const int axis : walk.reduced) {
    reduced.push_back(problem.extents[axis]);
  }
  const int reduced_rank = std::clamp(reduced.size(), 1, walk.kernel.rank - 1);
  teams.reduced = Pieces(reduced, reduced_rank, std::min(launch_room, forced.launch_room));
  const Extents kept = kept_slot_extents(problem, walk);
  i64 slots = 1;
  for (const i64 extent : kept) {
    slots *= extent;
  }

  const WorkDivider divider(walk, target, slots,
                            count_steps(problem, walk, teams.reduced[0].extents));
  const i64 fastest =
      walk.reduces_rows ? divider.row_team(size_of(problem.main().dtype)) : divider.column_team();
  const i64 size = batch_invariant
                       ? std::min(power_of_two_below(divider.batches(1)), invariant_team)
                       : forced.reduce.team.value_or(fastest);
  teams.first_pass = place_teams(size, walk.reduces_rows, slots, slot_bytes, target.wave_size);

  const i64 limit = std::max(least_workspace_limit, problem.input_bytes() / 100);
  const i64 wanted = batch_invariant ? divide_up(divider.batches(size), invariant_batches_in_part)
                                     : std::max<i64>(divider.parts(teams.first_pass.size),
                                                     forced.reduce.parts.value_or(1));
  const i64 affordable = (batch_invariant ? least_workspace_limit : limit / slots) / slot_bytes;
  teams.parts_in_piece = std::max<i64>(std::min(wanted, affordable / teams.reduced.count()), 1);

  i64 room = launch_room / most_threads / teams.parts_in_piece * teams.first_pass.per_block;
  if (teams.parts() > 1) {
    const i64 second = std::min(power_of_two_above(divide_up(teams.parts(), 4)), most_threads);
    teams.second_pass =
        place_teams(second, second == most_threads, 1, teams.partial_bytes, target.wave_size);
    room =
        std::min({room, limit / slot_bytes / teams.parts(), launch_room / second / walk.lanes()});
  }
  teams.kept =
      Pieces(kept, walk.kernel.rank - reduced_rank, std::clamp<i64>(room, 1, forced.launch_room));
  teams.workspace_bytes = teams.parts() > 1 ? teams.kept.size() * teams.parts() * slot_bytes : 0;
  return teams;
}

}  // namespace weft::detail
