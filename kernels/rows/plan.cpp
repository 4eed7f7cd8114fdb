#include "kernels/rows/plan.hpp"

#include <bit>

#include "core/axis_order.hpp"
#include "core/broadcast.hpp"
#include "core/operand_checks.hpp"
#include "core/selectors.hpp"
#include "core/support/text.hpp"
#include "kernels/rows/teams.hpp"

namespace weft::detail {
namespace {

constexpr int longest_gpu_vector = 8;
/// A shorter row would be mostly elements that are left over.
constexpr i64 fewest_vectors_with_singles = 4;

/// Four of the widest registers hide the latency of a total's additions.
int cpu_vector(i64 length) {
  return length >= 64 ? 64 : (length >= 16 ? 16 : 1);
}

/// A lone row's strides count too, so that the number of rows does not decide the kernel.
bool is_same_in_each_row(const View& view, const Axes& axes) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.strides()[axis] != 0 && std::ranges::count(axes.named, axis) == 0) {
      return false;
    }
  }
  return true;
}

/// Returns a bit for each input that is the same in each row, and that only a later pass reads.
u32 weights_of(const Call& call, const Axes& axes, const RowNeeds& needs) {
  u32 weights = 0;
  for (int i = 0; i < call.inputs.size(); ++i) {
    const u32 bit = 1U << (call.outputs.size() + i);
    if ((needs.read_late & bit) != 0 && is_same_in_each_row(call.inputs[i].view(), axes)) {
      weights |= bit;
    }
  }
  return weights;
}

}  // namespace

RowPlan::RowPlan(const Call& call, const Axes& axes, const RowNeeds& needs, const Target& target,
                 int cluster_blocks, const Options& options)
    : varying_(needs.varying), dependent_launch_(options.dependent_launch) {
  variant_.on_cpu = target.vendor == Vendor::cpu;
  variant_.fast_math = options.fast_math;
  describe(call, axes);
  order_axes(options.batch_invariant);
  choose_vector(options);
  for (int i = 0; i < problem_.values(); ++i) {
    const ProblemOperand& operand = problem_.operands[i];
    const OperandPlan planned = access_to(i);
    variant_.operands.push_back(OperandVariant{operand.dtype, operand.use, planned});
    if ((needs.reread >> i & 1) != 0 && is_streamed_operand(i) && !variant_.on_cpu &&
        planned.access == Access::vector && planned.access_bytes >= 4 &&
        planned.access_bytes == std::min(widest_access, variant_.vector_bytes(i))) {
      variant_.staged |= 1U << i;
    }
  }

  Extents kept;
  i64 items = 1;
  for (int axis = reduced_rank_; axis < problem_.rank; ++axis) {
    items *= kept.push_back(problem_.extents[axis] / (axis == lane_axis_ ? variant_.vector : 1));
  }
  if (variant_.on_cpu) {
    variant_.single_slots = variant_.vector > 1 ? 1 : 0;
  } else {
    const int along = variant_.is_across ? 1 : variant_.vector;
    auto singles = static_cast<int>(length_ % along);
    singles += variant_.peeled >= 0 && singles < along - 1 ? along : 0;
    shared_bytes_ = form_teams({length_ / along, singles, items}, needs, target, cluster_blocks,
                               options, variant_);
    if (variant_.holding == Holding::registers) {
      // A lone weight is loaded with the row, so that a call with few rows waits for memory once.
      // Several would take so many registers that too few rows are in flight.
      const u32 weights = weights_of(call, axes, needs);
      (std::popcount(weights) > 1 ? variant_.loaded_at_use : variant_.loaded_first) = weights;
    }
  }
  const Forced& forced = forced_by(options);
  items_ =
      Pieces(kept, kept.size(),
             std::min(max_launch_elements / variant_.team / variant_.cluster, forced.launch_room));
  cpu_threads_ = std::min(forced.cpu_threads(problem_.count), items_.size());
}

bool RowPlan::is_streamed_operand(int operand) const {
  const ProblemOperand& given = problem_.operands[operand];
  for (int axis = 0; axis < problem_.rank; ++axis) {
    if (!varies_along(problem_, given, axis) && problem_.extents[axis] != 1) {
      return false;
    }
  }
  return varies(operand) && given.is_tensor();
}

void RowPlan::describe(const Call& call, const Axes& axes) {
  const Dims& shape = call.inputs[0].view().shape();
  problem_.shape = shape;
  problem_.count = call.inputs[0].view().size();
  problem_.outputs = call.outputs.size();
  problem_.rank = 0;
  AxisList given_axes;
  for (const bool reduced : {true, false}) {
    const int first = problem_.rank;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      if ((std::ranges::count(axes.named, axis) != 0) == reduced && shape[axis] != 1) {
        given_axes.push_back(axis);
        problem_.extents[problem_.rank++] = shape[axis];
        length_ *= reduced ? shape[axis] : 1;
      }
    }
    if (problem_.rank == first) {
      given_axes.push_back(-1);
      problem_.extents[problem_.rank++] = 1;
    }
    reduced_rank_ = reduced ? problem_.rank : reduced_rank_;
  }
  for (int i = 0; i < call.outputs.size() + call.inputs.size(); ++i) {
    const bool is_output = i < problem_.outputs;
    const int position = is_output ? i : i - problem_.outputs;
    ProblemOperand& operand = describe_operand(call, is_output, position, problem_);
    const View& view = (is_output ? call.outputs[position] : call.inputs[position]).view();
    for (int axis = 0; axis < problem_.rank; ++axis) {
      if (given_axes[axis] >= 0) {
        operand.strides[axis] =
            broadcast_stride(view, shape.size(), given_axes[axis]) * operand.stride_unit();
      }
    }
  }
  add_selectors(call, {given_axes.begin(), given_axes.end()}, problem_);
  variant_.selectors = problem_.selectors;
}

/// Vectors go across the rows where the first streamed input's neighbours are of different rows.
void RowPlan::order_axes(bool batch_invariant) {
  int leader = problem_.outputs;
  while (leader < problem_.values() && !is_streamed_operand(leader)) {
    ++leader;
  }
  const bool has_leader = leader < problem_.values();
  if (has_leader) {
    sort_axes(problem_, reduced_rank_, problem_.rank, leader);
  }
  variant_.has_outer_axes = reduced_rank_ > 1;
  inner_extent_ = problem_.extents[0];
  reduced_rank_ = merge_axes(problem_, 0, reduced_rank_);
  variant_.has_many_axes = reduced_rank_ > 2 && !variant_.on_cpu;
  merge_axes(problem_, reduced_rank_, problem_.rank);
  find_ranges(problem_);
  if (!batch_invariant || variant_.on_cpu) {
    const ProblemOperand& input = problem_.operands[has_leader ? leader : 0];
    variant_.is_across = has_leader && !variant_.on_cpu && problem_.selectors == 0 &&
                         !is_contiguous(input) &&
                         input.strides[reduced_rank_] == size_of(input.dtype);
    variant_.has_outer_axes = reduced_rank_ > 1;
    lane_axis_ = variant_.is_across ? reduced_rank_ : 0;
    inner_extent_ = problem_.extents[lane_axis_];
  }
}

/// The narrowest input gets a full access.
int RowPlan::longest_vector(bool batch_invariant) const {
  int narrowest = widest_access;
  int widest = 1;
  for (int i = 0; i < problem_.values(); ++i) {
    const ProblemOperand& operand = problem_.operands[i];
    if (operand.is_tensor() && (varies(i) || batch_invariant)) {
      const int size = size_of(operand.dtype);
      narrowest = operand.use == Use::input ? std::min(narrowest, size) : narrowest;
      widest = varies(i) || operand.use == Use::input ? std::max(widest, size) : widest;
    }
  }
  return std::min({widest_access / narrowest, 2 * widest_access / widest, longest_gpu_vector});
}

void RowPlan::choose_vector(const Options& options) {
  const bool batch_invariant = options.batch_invariant;
  if (variant_.on_cpu) {
    variant_.vector = cpu_vector(length_);
    return;
  }
  const int longest = std::min(longest_vector(batch_invariant),
                               forced_by(options).rows.vector.value_or(longest_gpu_vector));
  const bool takes_singles = !variant_.is_across && !variant_.has_outer_axes &&
                             length_ >= fewest_vectors_with_singles * longest;
  variant_.vector = takes_singles ? longest : std::min(longest, alignment_of_bits(inner_extent_));
  // The first streamed operand decides. That is an output if there is one.
  for (int i = 0; i < problem_.values() && !batch_invariant; ++i) {
    const ProblemOperand& operand = problem_.operands[i];
    const int size = size_of(operand.dtype);
    if (!is_streamed_operand(i) || (variant_.is_across && operand.use == Use::output)) {
      continue;
    }
    const int alignment = alignment_of_vectors(operand);
    if (operand.strides[lane_axis_] != size) {
      // Neighbouring threads then take neighbouring elements.
      variant_.vector = 1;
    } else if (alignment < std::min(widest_access, variant_.vector * size)) {
      if (takes_singles && alignment >= size) {
        variant_.peeled = i;
      } else {
        variant_.vector = std::max(alignment / size, 1);
      }
    }
    return;
  }
}

int RowPlan::alignment_of_vectors(const ProblemOperand& operand) const {
  return variant_.peeled < 0
             ? alignment_along(problem_, operand, lane_axis_)
             : peeled_row_alignment(problem_, operand, problem_.operands[variant_.peeled],
                                    variant_.vector);
}

OperandPlan RowPlan::access_to(int operand) const {
  const ProblemOperand& given = problem_.operands[operand];
  const bool has_lanes = varies(operand) || variant_.is_across;
  const bool is_adjacent = has_lanes && given.strides[lane_axis_] == given.stride_unit();
  if (variant_.on_cpu && given.is_tensor()) {
    return {is_adjacent && !variant_.has_outer_axes ? Access::vector : Access::strided, 1};
  }
  if (!given.is_tensor()) {
    return is_adjacent && !variant_.on_cpu
               ? adjacent_indices(variant_.vector, alignment_of_vectors(given))
               : access_without_memory(given);
  }
  if (is_adjacent) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): every width is allowed.
    return *vector_access(given, variant_.vector, alignment_of_vectors(given), true);
  }
  return element_access(
      given, has_lanes && given.use == Use::input && given.strides[lane_axis_] == 0, true);
}

void RowPlan::write(i64 index, KernelLaunch& launch) const {
  const Pieces::Box box = items_[index];
  i64 items = 1;
  for (const i64 extent : box.extents) {
    items *= extent;
  }
  launch.grid = {
      static_cast<u32>(divide_up(items, variant_.threads / variant_.team) * variant_.cluster),
      static_cast<u32>(variant_.on_cpu ? cpu_threads_ : variant_.threads),
      static_cast<u32>(shared_bytes_), dependent_launch_, static_cast<u32>(variant_.cluster)};

  ReduceHeader header{};
  header.teams.items = static_cast<u32>(items);
  header.reduced_rank = reduced_rank_;
  header.rank = problem_.rank;
  header.dependence = dependence_of(dependent_launch_, launch.grid.blocks);
  header.reduced_count = length_;
  ReduceBody body{{}, {}, {lane_axis_}, {}};
  for (int axis = 0; axis < problem_.rank; ++axis) {
    const int kept = axis - reduced_rank_;
    const i64 step = axis == lane_axis_ ? variant_.kept_lanes() : 1;
    body.starts[axis] = kept < 0 ? 0 : box.starts[kept] * step;
    body.axes.push_back(ReduceBody::Step{
        axis, step,
        Divider::by(static_cast<u32>(kept < 0 ? problem_.extents[axis] : box.extents[kept]))});
  }
  body.write(header, problem_, launch);
}

std::string RowPlan::explain(const Caption& caption, const Target& target) const {
  std::string text = text_of("{} on {}: rows of {} in shape {}\n", caption.title,
                             target.architecture, length_, to_text(problem_.shape));
  for (int i = 0; i < problem_.values(); ++i) {
    const OperandVariant& operand = variant_.operands[i];
    text += caption.line_for(problem_, problem_.operands[i],
                             variant_.on_cpu ? "" : explain_access(operand.dtype, operand.plan));
  }
  if (variant_.on_cpu) {
    return text +
           "  a thread takes a whole row, and reads it from the cache after the first pass\n";
  }
  text +=
      text_of("  kernel: {} a row{}, each with {} of {} at a time{}\n",
              counted(i64{variant_.team} * variant_.cluster, "thread"),
              variant_.cluster > 1 ? text_of(" in a cluster of {} blocks", variant_.cluster) : "",
              counted(variant_.slots, "vector"), counted(variant_.vector, "element"),
              variant_.is_across ? ", across the rows" : (variant_.peeled >= 0 ? ", peeled" : ""));
  if (variant_.loaded_at_use != 0) {
    text += text_of("  {} weights come from the cache, a vector at a time\n",
                    std::popcount(variant_.loaded_at_use));
  }
  constexpr std::array holdings = {"stays in registers, and is read once",
                                   "stays in shared memory, and is read once",
                                   "is not held, so each round of reductions reads it again"};
  return text + text_of("  a row {}\n", holdings.at(static_cast<int>(variant_.holding)));
}

}  // namespace weft::detail
