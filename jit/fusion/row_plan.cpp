#include "jit/fusion/row_plan.hpp"

#include "core/axis_order.hpp"
#include "core/broadcast.hpp"
#include "core/operand_checks.hpp"
#include "core/text.hpp"
#include "weft/device/reduce/arguments.hpp"

namespace weft::detail::fusion {
namespace {

constexpr i64 largest_team = 1024;
constexpr i64 smallest_block = 128;
/// Fewer threads would each read only a part of a sector.
constexpr i64 smallest_team = 4;
/// For the largest built-in accumulator, a variance in double, from each wave of the largest block.
constexpr u32 shared_bytes = 24 * 32;
/// The registers that a thread spends on the values that it holds, at one each.
constexpr i64 held_registers = 32;

}  // namespace

RowPlan::RowPlan(const MapCall& call, const Axes& axes, const Program& program, int held_values,
                 const Target& target, const Options& options)
    : dependent_launch_(options.dependent_launch) {
  describe(call, axes);
  std::vector<bool> varies(problem_.operands.size());
  for (int i = 0; i < problem_.outputs; ++i) {
    varies[i] = !program.results[i].is_kept;
  }
  for (const Instruction& step : program.instructions) {
    if (step.action == Instruction::Action::load) {
      varies[problem_.outputs + step.input] = step.level == Level::element;
    }
  }
  const bool had_outer_axes = reduced_rank_ > 1;
  reduced_rank_ = merge_axes(problem_, 0, reduced_rank_);
  merge_axes(problem_, reduced_rank_, problem_.rank);
  find_ranges(problem_);
  variant_.has_outer_axes = options.batch_invariant ? had_outer_axes : reduced_rank_ > 1;
  variant_.fast_math = options.fast_math;
  choose_vector(varies, options.batch_invariant);
  share_row(held_values, target.wave_size);
  for (int i = 0; i < problem_.operands.size(); ++i) {
    const MapOperand& operand = problem_.operands[i];
    variant_.operands.push_back(
        OperandVariant{operand.dtype, operand.use, access_to(operand, varies[i])});
  }

  Extents kept;
  for (int axis = reduced_rank_; axis < problem_.rank; ++axis) {
    kept.push_back(problem_.extents[axis]);
  }
  rows_ = Pieces(kept, kept.size(), max_launch_elements / variant_.team);
}

void RowPlan::describe(const MapCall& call, const Axes& axes) {
  const Dims& shape = call.inputs[0].view().shape();
  problem_.shape = shape;
  problem_.count = call.inputs[0].view().size();
  problem_.outputs = call.outputs.size();
  problem_.rank = 0;
  AxisList given_axes;
  for (const bool reduced : {true, false}) {
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      if ((std::ranges::count(axes.named, axis) != 0) == reduced && shape[axis] != 1) {
        given_axes.push_back(axis);
        problem_.extents[problem_.rank++] = shape[axis];
        length_ *= reduced ? shape[axis] : 1;
      }
    }
    reduced_rank_ = reduced ? problem_.rank : reduced_rank_;
  }
  for (int i = 0; i < call.outputs.size() + call.inputs.size(); ++i) {
    const bool is_output = i < problem_.outputs;
    const int position = is_output ? i : i - problem_.outputs;
    MapOperand& operand = describe_operand(call, is_output, position, problem_);
    const View& view = (is_output ? call.outputs[position] : call.inputs[position]).view();
    for (int axis = 0; axis < problem_.rank; ++axis) {
      operand.strides[axis] =
          broadcast_stride(view, shape.size(), given_axes[axis]) * operand.stride_unit();
    }
  }
}

int RowPlan::alignment_of_rows(const MapOperand& operand) const {
  u64 bits = operand.address();
  for (int axis = 1; axis < problem_.rank; ++axis) {
    bits |= static_cast<u64>(operand.strides[axis]);
  }
  return alignment_of_bits(bits);
}

/// The narrowest input gets a full access, as far as the row's length and alignment allow.
void RowPlan::choose_vector(const std::vector<bool>& varies, bool batch_invariant) {
  constexpr int longest_vector = 8;
  int narrowest = widest_access;
  int widest = 1;
  int aligned = longest_vector;
  for (int i = 0; i < problem_.operands.size(); ++i) {
    const MapOperand& operand = problem_.operands[i];
    const int size = size_of(operand.dtype);
    if (varies[i] && operand.is_tensor()) {
      narrowest = operand.use == Use::input ? std::min(narrowest, size) : narrowest;
      widest = std::max(widest, size);
      const int alignment = alignment_of_rows(operand);
      if (!batch_invariant && (!is_contiguous(operand) || alignment < widest_access)) {
        aligned = std::min(aligned, is_contiguous(operand) ? std::max(alignment / size, 1) : 1);
      }
    }
  }
  variant_.vector = variant_.has_outer_axes
                        ? 1
                        : std::min({widest_access / narrowest, 2 * widest_access / widest, aligned,
                                    alignment_of_bits(length_)});
}

void RowPlan::share_row(int held_values, int wave_size) {
  const i64 steps = length_ / variant_.vector;
  const i64 elements = held_registers / power_of_two_above(held_values);
  const i64 most_slots = std::max<i64>(elements / variant_.vector, 1);
  i64 team = std::max(power_of_two_above(divide_up(steps, most_slots)),
                      std::min(power_of_two_above(steps), smallest_team));
  variant_.rereads = team > largest_team;
  team = std::min(team, largest_team);
  // Rounding up lets more lengths share a kernel.
  const i64 slots = variant_.rereads ? std::max(held_registers / 2 / variant_.vector, i64{4})
                                     : round_up(divide_up(steps, team), divide_up(most_slots, 4));
  variant_.team = static_cast<int>(team);
  variant_.slots = static_cast<int>(std::min(slots, divide_up(steps, team) * 2));
  variant_.block_threads = static_cast<int>(team > wave_size ? team : smallest_block);
}

OperandPlan RowPlan::access_to(const MapOperand& operand, bool varies) const {
  if (!operand.is_tensor()) {
    return access_without_memory(operand);
  }
  if (varies && !variant_.has_outer_axes && is_contiguous(operand)) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): every width is allowed.
    return *vector_access(operand, variant_.vector, alignment_of_rows(operand), true);
  }
  return element_access(operand, false, true);
}

void RowPlan::write(i64 index, MapLaunch& launch) const {
  const Pieces::Box box = rows_[index];
  i64 rows = 1;
  for (const i64 extent : box.extents) {
    rows *= extent;
  }
  const int threads = variant_.block_threads;
  launch.grid = {static_cast<u32>(divide_up(rows, threads / variant_.team)),
                 static_cast<u32>(threads), shared_bytes, dependent_launch_};

  ReduceHeader header{};
  header.teams.items = static_cast<u32>(rows);
  header.vectors.count = static_cast<u32>(length_ / variant_.vector);
  header.reduced_rank = std::max(reduced_rank_, 1);
  header.rank = header.reduced_rank + std::max(box.extents.size(), 1);
  header.dependence = dependence_of(dependent_launch_, launch.grid.blocks);
  header.reduced_count = length_;
  std::byte* cursor = launch.arguments.data();
  append_argument(cursor, header);
  for (const MapOperand& operand : problem_.operands) {
    OperandArgument argument{{operand.payload[0], operand.payload[1]}, 0};
    for (int i = 0; i < box.starts.size(); ++i) {
      argument.payload[0] += box.starts[i] * operand.strides[reduced_rank_ + i];
    }
    append_argument(cursor, argument);
  }
  const auto append_strides = [&](std::byte*& place, int axis) {
    for (const MapOperand& operand : problem_.operands) {
      append_argument(place, axis < 0 ? i64{0} : operand.strides[axis]);
    }
  };
  const auto append_axis = [&](int axis, i64 extent) {
    std::byte* place = std::exchange(cursor, cursor + axis_bytes(problem_.operands.size(), true));
    append_strides(place, axis);
    append_argument(place, Divider::by(static_cast<u32>(extent)));
  };
  append_strides(cursor, reduced_rank_ == 0 ? -1 : 0);
  for (int axis = 0; axis < header.reduced_rank; ++axis) {
    append_axis(reduced_rank_ == 0 ? -1 : axis, reduced_rank_ == 0 ? 1 : problem_.extents[axis]);
  }
  for (int i = 0; i < header.rank - header.reduced_rank; ++i) {
    append_axis(box.extents.empty() ? -1 : reduced_rank_ + i,
                box.extents.empty() ? 1 : box.extents[i]);
  }
}

std::string RowPlan::explain() const {
  return text_of("rows of {} in shape {}\n  kernel: {} a row, each with {} of {}\n  {}\n", length_,
                 to_text(problem_.shape), counted(variant_.team, "thread"),
                 counted(variant_.slots, "vector"), counted(variant_.vector, "element"),
                 variant_.rereads
                     ? "a row is too long for registers, so each round of reductions reads it again"
                     : "a row stays in registers, and is read once");
}

}  // namespace weft::detail::fusion
