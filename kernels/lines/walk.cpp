#include "kernels/lines/walk.hpp"

#include "core/axis_order.hpp"
#include "core/selectors.hpp"
#include "core/support/errors.hpp"
#include "core/support/integers.hpp"
#include "kernels/common/choices.hpp"
#include "weft/device/lines/arguments.hpp"

namespace weft::detail {
namespace {

constexpr int tally_threads = 1024;
constexpr i64 most_top_threads = 512;

bool can_go_across(LineKernel kernel) {
  return kernel <= LineKernel::sorted_segments;
}

bool lines_are_neighbours(const LineProblem& problem, const Options& options) {
  const ProblemOperand& leader = problem.operands[problem.leader];
  const i64 along =
      leader.strides[0] != 0 ? leader.strides[0] : static_cast<i64>(leader.index_step());
  // Where the lines' order in memory chose a team's shape, it would change the bits.
  return can_go_across(problem.kernel) && !options.batch_invariant && problem.kept_count > 1 &&
         (problem.length == 1 ||
          distance_of(leader.strides[problem.line_rank]) < distance_of(along));
}

/// Whether the kernel could take its elements in vectors of this length.
bool divides_into_vectors(const LineProblem& problem, const LineWalk& walk) {
  const int axis = walk.lane_axis(problem);
  const bool has_vectors =
      walk.is_across || (problem.kernel != LineKernel::sort &&
                         (problem.kernel == LineKernel::scan || !can_go_across(problem.kernel)));
  return walk.vector == 1 ||
         (has_vectors && problem.extents[axis] % walk.vector == 0 &&
          std::ranges::all_of(problem.selector_operands(), [&](const ProblemOperand& selector) {
            return selector.strides[axis] == 0;
          }));
}

OperandPlan line_access(const LineProblem& problem, const LineWalk& walk,
                        const ProblemOperand& operand) {
  const int axis = walk.lane_axis(problem);
  if (!operand.is_tensor()) {
    return access_without_memory(operand);
  }
  if (walk.vector > 1 && operand.strides[axis] == size_of(operand.dtype)) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): every width is allowed.
    return *vector_access(operand, walk.vector, alignment_along(problem, operand, axis), true);
  }
  return element_access(
      operand, walk.vector > 1 && operand.use == Use::input && operand.strides[axis] == 0, true);
}

void plan_accesses(const LineProblem& problem, LineWalk& walk) {
  walk.operands = {};
  for (const ProblemOperand& operand : problem.value_operands()) {
    walk.operands.push_back(line_access(problem, walk, operand));
  }
}

bool is_whole_vector(const LineProblem& problem, const LineWalk& walk,
                     const ProblemOperand& operand) {
  return line_access(problem, walk, operand) ==
         OperandPlan{Access::vector, static_cast<u8>(std::min(
                                         widest_access, walk.vector * size_of(operand.dtype)))};
}

int usual_vector(const LineProblem& problem, const Target& target, const LineWalk& walk) {
  const int filling = widest_access / size_of(problem.operands[problem.leader].dtype);
  if (problem.kernel == LineKernel::scan && walk.is_across) {
    // The threads exchange a total for each lane.
    return std::min(filling, 4);
  }
  // Finding a segment takes many instructions, so a thread takes more of a row that is long enough.
  const bool has_long_rows =
      walk.is_across && problem.extents[problem.line_rank] >= i64{2} * filling * target.wave_size;
  return has_long_rows ? std::min(2 * filling, 16) : std::min(filling, 8);
}

/// A block has room for twice the elements that are wanted, and takes about 16 of a line a thread.
int top_threads(const LineProblem& problem, const Target& target, const Options& options) {
  const i64 wanted = forced_by(options).lines.team.value_or(
      static_cast<int>(std::min(problem.length / 16, most_top_threads)));
  return static_cast<int>(power_of_two_above(
      std::max({wanted, divide_up(2 * problem.results, top_entries), i64{target.wave_size}})));
}

}  // namespace

int input_bytes_of(const Problem& problem) {
  int bytes = 0;
  for (const ProblemOperand& operand : problem.operands) {
    bytes += operand.use == Use::input ? size_of(operand.dtype) : 0;
  }
  return bytes;
}

LineWalk walk_for_source(const LineProblem& problem, const Target& target, const Options& options) {
  LineWalk walk;
  walk.is_across = lines_are_neighbours(problem, options);
  walk.is_wide = problem.kernel == LineKernel::sort &&
                 std::max(problem.length, problem.results) >= highest_integer<u32>;
  if (target.vendor == Vendor::cpu) {
    return walk;
  }
  walk.threads = problem.kernel == LineKernel::top
                     ? top_threads(problem, target, options)
                     : (problem.kernel == LineKernel::tally ? tally_threads : line_block_threads);
  const ProblemOperand& leader = problem.operands[problem.leader];
  walk.vector = options.batch_invariant && can_go_across(problem.kernel)
                    ? 1
                    : forced_by(options).lines.vector.value_or(usual_vector(problem, target, walk));
  while (walk.vector > 1 &&
         !(divides_into_vectors(problem, walk) && is_whole_vector(problem, walk, leader))) {
    walk.vector /= 2;
  }
  walk.is_wave_across =
      problem.kernel != LineKernel::scan && walk.is_across &&
      2 * problem.extents[problem.line_rank] > i64{walk.vector} * target.wave_size;
  plan_accesses(problem, walk);
  return walk;
}

LineWalk walk_for_prebuilt(const LineProblem& problem, const Options& options,
                           const PrebuiltLines& kernels) {
  LineWalk walk;
  walk.is_across = lines_are_neighbours(problem, options);
  walk.threads = line_block_threads;
  const auto serves = [&](const PrebuiltKernel& kernel) {
    walk.prebuilt = &kernel;
    walk.vector = kernel.vector;
    const auto is_reached = [&](const ProblemOperand& operand) {
      return !operand.is_tensor() ||
             line_access(problem, walk, operand).access == Access::broadcast ||
             is_whole_vector(problem, walk, operand);
    };
    return has_dtypes(kernel, problem) &&
           (kernel.vector == 1 || (divides_into_vectors(problem, walk) &&
                                   std::ranges::all_of(problem.value_operands(), is_reached)));
  };
  // A kernel with vectors of one element may go either way.
  if (options.batch_invariant || (!serves(walk.is_across ? kernels.across : kernels.along) &&
                                  (kernels.along.vector != 1 || !serves(kernels.along)))) {
    serves(kernels.general);
  }
  plan_accesses(problem, walk);
  return walk;
}

LineWalk plan_same_kernel(std::string_view call, const LineProblem& problem, const Target& target,
                          const Options& options, const LineWalk& first) {
  const LineWalk best = walk_for_source(problem, target, options);
  LineWalk walk = first;
  walk.is_across = first.vector == 1 && !first.is_wave_across ? best.is_across : first.is_across;
  const bool has_room = problem.kernel != LineKernel::top || target.vendor == Vendor::cpu ||
                        2 * problem.results <= i64{first.threads} * top_entries;
  if (!divides_into_vectors(problem, walk) || !has_room || (best.is_wide && !first.is_wide)) {
    refuse(call, "these lines differ too much in length or number from the prepared ones");
  }
  for (int i = 0; i < first.operands.size(); ++i) {
    check_access_serves(call, problem.operands[i], line_access(problem, walk, problem.operands[i]),
                        first.operands[i], walk.vector > 1);
  }
  return walk;
}

}  // namespace weft::detail
