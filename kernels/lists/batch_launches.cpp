#include "kernels/lists/batch_launches.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// A block that goes round several times shares the search for its row among more elements. There
/// must still be this many for each compute unit, so that the last to end leave few units idle.
constexpr i64 map_blocks_per_unit = 128;
constexpr i64 most_map_rounds = 4;
constexpr i64 reduce_blocks_per_unit = 64;

i64 rounds_for(const Batch& batch, i64 round_elements, i64 blocks, i64 most) {
  return std::clamp<i64>(batch.elements() / round_elements / blocks, 1, most);
}

template <class Header, class Change>
void change_header(StoredLaunch& launch, Change change) {
  Header header;
  std::memcpy(&header, launch.arguments.data(), sizeof(header));
  change(header);
  std::memcpy(launch.arguments.data(), &header, sizeof(header));
}

template <class Header>
std::vector<StoredLaunch> with_dependence(std::vector<StoredLaunch> launches) {
  for (StoredLaunch& launch : launches) {
    change_header<Header>(launch, [&](Header& header) {
      header.dependence = dependence_of(launch.grid.dependent, launch.grid.blocks);
    });
  }
  return launches;
}

/// Gives the number of parts of a row, of which each block leaves one.
struct PartSize {
  PartSize(const Batch& batch, const ReduceKernelShape& kernel, const TeamPlan& team,
           const Target& target)
      : vector(kernel.vector), steps(i64{team.size} * kernel.unroll) {
    steps *= rounds_for(batch, steps * vector, reduce_blocks_per_unit * target.compute_units,
                        most_batches_in_part);
  }

  i64 operator()(i64 elements) const {
    return std::max<i64>(divide_up(elements / vector, steps), 1);
  }

  i64 vector;
  i64 steps;
};

/// For one output and one reduced axis, with a whole block as the team.
KernelLaunch write_one_team(const ReduceProblem& problem, const ReduceWalk& walk,
                            ReduceHeader header, const TeamPlan& team, int wave_size) {
  KernelLaunch launch;
  launch.grid = {1, static_cast<u32>(team.size), static_cast<u32>(team.shared_bytes)};
  header.teams = {
      Divider::by(team.size), static_cast<u32>(team.size), 1, 1, static_cast<u32>(wave_size), 1};
  header.kept_slots = Divider::by(1);
  header.reduced_rank = 1;
  header.rank = 2;
  header.reduced_count = problem.reduced_count;
  ReduceBody body{{walk.operands.begin(), walk.operands.end()}, {}, {0}, {}};
  body.axes.push_back(ReduceBody::Step{0});
  body.axes.push_back();
  body.write(header, problem, launch);
  return launch;
}

}  // namespace

std::vector<StoredLaunch> write_map_batch(const Batch& batch, const Problem& row,
                                          const MapPlan& plan, const Target& target) {
  const i64 round_slots = i64{plan.block_threads} * plan.unroll;
  MapPlan longer = plan;
  longer.slots_per_thread =
      plan.unroll *
      static_cast<int>(rounds_for(batch, round_slots * plan.cut.vector,
                                  map_blocks_per_unit * target.compute_units, most_map_rounds));
  KernelLaunch common;
  MapLaunches(row, longer).write(0, common);
  return with_dependence<MapHeader>(batch.write(common, plan.list_bytes, [&](i64 elements) {
    return divide_up(slots_in_row(row, plan.cut, elements),
                     i64{plan.block_threads} * longer.slots_per_thread);
  }));
}

std::vector<StoredLaunch> write_reduce_batch(const Batch& batch, const ReduceProblem& row,
                                             const ReducePlan& plan, const Target& target,
                                             int accumulator_bytes) {
  const ReduceKernelShape& kernel = plan.walk.kernel;
  const TeamPlan team = largest_team(accumulator_bytes, target.wave_size);
  const PartSize part(batch, kernel, team, target);
  ReduceHeader header{};
  header.vectors.per_part = static_cast<u32>(part.steps);
  // A row's first part takes all that are left over.
  header.singles.per_part = 2 * kernel.vector;
  describe_vectors(row, plan.walk, header);
  KernelLaunch common = write_one_team(row, plan.walk, header, team, target.wave_size);
  common.grid.dependent = plan.dependent_launch;
  return with_dependence<ReduceHeader>(batch.write(common, kernel.list_bytes, part));
}

std::vector<StoredLaunch> write_set_combinations(const Batch& batch,
                                                 std::span<const SetResult> sets, ReduceProblem row,
                                                 const ReducePlan& plan, const Target& target,
                                                 int accumulator_bytes) {
  const TeamPlan team = largest_team(accumulator_bytes, target.wave_size);
  ReduceHeader header{};
  header.parts_to_combine = 1;
  KernelLaunch common = write_one_team(row, plan.walk, header, team, target.wave_size);
  common.grid.dependent = true;

  // The table's rows are those of a problem whose elements are a set's parts. Two more operands
  // stand for where those parts start, and for the set's elements.
  ProblemOperand& first_part = row.operands.push_back();
  ProblemOperand& elements = row.operands.push_back();
  std::ranges::for_each(row.operands, [](ProblemOperand& operand) { operand.strides[0] = 0; });
  Forced limits;
  limits.batch_sets = plan.forced->batch_sets;
  Batch table(row, limits);
  const std::vector<i64> parts =
      batch.blocks_of_sets(PartSize(batch, plan.walk.kernel, team, target));
  for (std::size_t set = 0; set < sets.size(); ++set) {
    for (int i = 0; i < row.outputs; ++i) {
      row.operands[i].payload[0] = sets[set].addresses[i];
    }
    row.count = parts[set];
    elements.payload[0] = sets[set].elements;
    table.add(row);
    first_part.payload[0] += parts[set];
  }
  return table.write(common, plan.walk.kernel.list_bytes, [](i64 /*parts*/) { return i64{1}; });
}

StoredLaunch write_combination(const ReduceProblem& whole, const ReducePlan& plan,
                               const Target& target, int accumulator_bytes, i64 parts) {
  ReduceHeader header{};
  header.parts_to_combine = static_cast<u32>(parts);
  const KernelLaunch written =
      write_one_team(whole, plan.walk, header, largest_team(accumulator_bytes, target.wave_size),
                     target.wave_size);
  StoredLaunch launch{written.grid, std::vector<std::byte>(
                                        std::max(plan.walk.kernel.list_bytes, max_argument_bytes))};
  launch.grid.dependent = true;
  std::copy_n(written.arguments.begin(), written.used_bytes, launch.arguments.begin());
  return launch;
}

StoredLaunch place_parts(StoredLaunch launch, u64 address) {
  change_header<ReduceHeader>(launch, [&](ReduceHeader& header) { header.partials = address; });
  return launch;
}

}  // namespace weft::detail
