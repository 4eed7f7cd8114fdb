// Partitions and lowers a graph, then cuts it further wherever a stage cannot be one kernel.
#include "fusion/schedule/schedule.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "core/internal.hpp"
#include "core/support/text.hpp"
#include "fusion/graph/shapes.hpp"
#include "fusion/schedule/partition.hpp"
#include "kernels/rows/teams.hpp"
#include "weft/device/reduce/arguments.hpp"

namespace weft::detail::fusion {
namespace {

/// Trailing axes up to this long are one kernel whatever their strides.
constexpr i64 always_fused_row = 8192;
/// A thread adds up its share of a row in order, so longer ones would lose accuracy.
constexpr i64 longest_row = i64{1} << 22;
/// A CPU thread reads its row again in each later pass. Past this, separate kernels are as fast.
constexpr i64 longest_cpu_row = 1 << 20;
/// Rows of up to this length are fused however few they are.
constexpr i64 longest_lone_row = 1 << 16;
/// Rows that are too long to be held must be many enough to fill a GPU.
constexpr i64 fewest_long_rows = 32;
/// The width of the narrowest strip of columns that memory serves at its full speed.
constexpr i64 strip_bytes = 64;

/// Looks at one lowered schedule for reasons to cut the graph further.
class StageChecker {
 public:
  StageChecker(const ScheduleRequest& request, Partition& partition, Cuts& cuts)
      : request_(request), partition_(partition), cuts_(cuts) {}

  /// Chooses the stage's kernel. Returns false where the stage's outputs must first be given a
  /// stage each.
  bool check(Stage& stage) {
    if (stage.outputs.size() + stage.inputs.size() > max_operands) {
      if (stage.outputs.size() == 1) {
        cut_for_operands(stage.program, stage.line >= 0 ? 3 : 1);
      }
      return stage.outputs.size() == 1;
    }
    if (stage.line >= 0) {
      stage.kernel = Stage::Kernel::lines;
      check_lines(stage);
      return true;
    }
    if (!outputs_follow_indexed_inputs(stage)) {
      return false;
    }
    if (stage.program.phases() == 0) {
      // What it was to reduce has been cut, so a kept output has nothing to stand on.
      const auto is_kept = [&](const StageOperand& output) {
        return output.layout.shape() != stage.domain;
      };
      if (std::ranges::any_of(stage.outputs, is_kept)) {
        cut_anchor(stage);
      }
      return true;
    }
    stage.kernel = is_plain_reduction(stage.program) && !has_selected(stage) ? Stage::Kernel::reduce
                                                                             : Stage::Kernel::rows;
    if (const std::optional<Cut> reason =
            stage.kernel == Stage::Kernel::rows ? reason_against_rows(stage) : std::nullopt) {
      for (const Instruction& step : stage.program.instructions) {
        if (step.is_reduction()) {
          cuts_.try_emplace(step.node, *reason);
        }
      }
    } else if (!has_selected(stage)) {
      cut_for_rounds(stage.program);
      // Another round costs little only if the row is held.
      if (stage.kernel == Stage::Kernel::rows && request_.target.vendor != Vendor::cpu &&
          2 * stage.row_length() <= row_capacity(request_.target)) {
        centre_variances(stage.program);
      }
    }
    return true;
  }

  /// An input that is overwritten may be read only before, or by the thread that overwrites it.
  void check_in_place(const std::vector<Stage>& stages) {
    std::vector<bool> is_written(request_.outputs.size());
    for (const Stage& stage : stages) {
      for (const StageOperand& read : stage.inputs) {
        const int output = overwriter_of(request_, read);
        if (output >= 0 && (is_written[output] || clashes(stage, read, output))) {
          cuts_.try_emplace(read.buffer.index, Cut::overwritten);
        }
      }
      for (const StageOperand& written : stage.outputs) {
        if (written.buffer.owner == Buffer::Owner::output) {
          is_written[written.buffer.index] = true;
        }
      }
    }
  }

 private:
  /// A line kernel has one round. It skips an element for all of its results if any index there is
  /// out of range, and takes no index after that round.
  void check_lines(const Stage& stage) {
    const Program& program = stage.program;
    const std::vector<u64> indexed = indexed_inputs_behind(stage);
    const std::vector<bool> after = program.needed_for(program.result_ids());
    std::set<u64> kinds;
    bool is_indexed_after = false;
    for (int id = 0; id < program.size(); ++id) {
      if (program[id].is_along()) {
        kinds.insert(indexed[id]);
      }
      is_indexed_after =
          is_indexed_after || (after[id] && program[id].is_load() && indexed[id] != 0);
    }
    for (int id = 0; id < program.size(); ++id) {
      const Instruction& step = program[id];
      const bool feeds_another = !after[id] || step.phase < program.phases();
      if (step.is_along() && (feeds_another || is_indexed_after || kinds.size() > 1)) {
        cuts_.try_emplace(step.node, Cut::along_lines);
      }
    }
  }

  /// Makes the next partition see that these roots depend on no reduction of their own stage.
  void cut_anchor(const Stage& stage) {
    for (const Instruction& step : stage.program.instructions) {
      if (const int temporary = partition_.temporary_of[step.node]; temporary >= 0) {
        cuts_.try_emplace(step.node, partition_.schedule.temporaries[temporary].cut);
      }
    }
  }

  static bool is_plain_reduction(const Program& program) {
    if (program.phases() != 1 || !std::ranges::all_of(program.results, &Program::Result::is_kept)) {
      return false;
    }
    const std::vector<bool> after = program.needed_for(program.result_ids());
    for (int id = 0; id < program.size(); ++id) {
      if (after[id] && program[id].is_load() && program[id].level != Level::uniform) {
        return false;
      }
    }
    return true;
  }

  /// Returns the largest input, and the axis along which its elements are nearest, or -1.
  static std::pair<const BufferLayout*, int> nearest_axis(const Stage& stage) {
    i64 most_elements = 0;
    std::pair<const BufferLayout*, int> found{nullptr, -1};
    for (const StageOperand& operand : stage.inputs) {
      i64 elements = 1;
      int nearest = -1;
      for (int axis = 0; operand.kind == StageOperand::Kind::tensor && axis < stage.domain.size();
           ++axis) {
        const Dims& strides = operand.layout.strides();
        if (stage.domain[axis] != 1 && strides[axis] != 0) {
          elements *= stage.domain[axis];
          nearest =
              nearest < 0 || std::abs(strides[axis]) <= std::abs(strides[nearest]) ? axis : nearest;
        }
      }
      if (nearest >= 0 && elements > most_elements) {
        most_elements = elements;
        found = {&operand.layout, nearest};
      }
    }
    return found;
  }

  /// Whether every dtype of it would go in whole vectors along `axis`.
  static bool has_whole_vectors(const BufferLayout& layout, int axis) {
    constexpr i64 longest_vector = 8;
    bool is_whole = layout.strides()[axis] == 1 && layout.shape()[axis] % longest_vector == 0;
    for (int other = 0; other < layout.rank(); ++other) {
      is_whole = is_whole && (other == axis || layout.shape()[other] == 1 ||
                              layout.strides()[other] % longest_vector == 0);
    }
    return is_whole;
  }

  std::optional<Cut> reason_against_rows(const Stage& stage) const {
    const i64 length = stage.row_length();
    const auto rank = static_cast<int>(stage.domain.size() - std::ranges::count(stage.domain, 1));
    const auto operands = static_cast<int>(stage.outputs.size() + stage.inputs.size()) +
                          (has_selected(stage) ? max_selectors : 0);
    const u32 kept_axes = ((1U << stage.domain.size()) - 1) & ~stage.reduced_axes;
    const bool is_trailing = (kept_axes & (kept_axes + 1)) == 0;
    const bool on_cpu = request_.target.vendor == Vendor::cpu;
    const i64 capacity = on_cpu ? 0 : row_capacity(request_.target);
    if (has_list(request_, stage)) {
      return Cut::over_lists;
    }
    if (selects_along_reduced_axes(stage)) {
      return Cut::along_selector;
    }
    if (length == 0 || length > (on_cpu ? longest_cpu_row : longest_row) ||
        rank + 1 > reduce_rank_capacity(operands, 0)) {
      return Cut::unfit_rows;
    }
    if (request_.batch_invariant || (is_trailing && length <= always_fused_row)) {
      return is_trailing ? std::nullopt : std::optional(Cut::not_trailing);
    }
    if (const auto [layout, axis] = nearest_axis(stage);
        axis >= 0 && (stage.reduced_axes >> axis & 1) == 0) {
      return length * strip_bytes <= capacity && has_whole_vectors(*layout, axis) &&
                     !has_selected(stage)
                 ? std::nullopt
                 : std::optional(Cut::unfit_columns);
    }
    const i64 rows = BufferLayout(stage.domain).size() / length;
    const bool is_held = length <= std::max(longest_lone_row, capacity / size_of(DType::f32));
    return !is_held && rows < fewest_long_rows ? std::optional(Cut::few_long_rows) : std::nullopt;
  }

  /// Each round of a row kernel may repeat the work of those before it, so its source would grow
  /// with the square of their number.
  void cut_for_rounds(const Program& program) {
    constexpr int most_rounds = 12;
    if (program.phases() <= most_rounds) {
      return;
    }
    for (int id = 0; id < program.size(); ++id) {
      for (const int argument : program[id].arguments) {
        const Instruction& read = program[argument];
        if (read.phase / most_rounds < program[id].phase / most_rounds && read.phase != 0) {
          cuts_.try_emplace(read.node, Cut::many_rounds);
        }
      }
    }
  }

  /// Wherever a value depends on too many inputs, its largest argument goes through memory.
  void cut_for_operands(const Program& program, int other_operands) {
    const std::size_t most_inputs = max_operands - other_operands;
    std::vector<std::set<int>> sources(program.size());
    for (int id = 0; id < program.size(); ++id) {
      const std::vector<int>& arguments = program[id].arguments;
      for (;;) {
        sources[id] = program[id].is_load() ? std::set{id} : std::set<int>();
        for (const int argument : arguments) {
          sources[id].insert(sources[argument].begin(), sources[argument].end());
        }
        if (sources[id].size() <= most_inputs) {
          break;
        }
        const int largest =
            std::ranges::max(arguments, {}, [&](int argument) { return sources[argument].size(); });
        cuts_.try_emplace(program[largest].node, Cut::many_operands);
        sources[largest] = {largest};
      }
    }
  }

  const ScheduleRequest& request_;
  Partition& partition_;
  Cuts& cuts_;
};

}  // namespace

std::string Temporary::reason() const {
  constexpr std::array reasons = {
      "is gathered from",
      "is read after its parts are joined",
      "is reshaped in a way that needs a copy",
      "is read by a kernel that has another shape or other reduced axes",
      "is under very many views",
      "is read in many ways",
      "is made of as many operands as a kernel takes",
      "is read after many rounds of reductions",
      "is overwritten while it is still to be read",
      "is over lists",
      "is along the axis of an index or a mask",
      "has rows that are empty, too long, or of too many axes",
      "is not over trailing axes",
      "is over columns that cannot be held in strips",
      "has few, long rows",
      "is needed by more threads than can share it",
      "is left in parts by a kernel that does other work",
      "is read by more than pointwise work in its own kernel",
      "gives the offsets of segments"};
  static_assert(reasons.size() == static_cast<int>(Cut::gives_offsets) + 1);
  return text_of("{} {}", name, reasons.at(static_cast<int>(cut)));
}

int overwriter_of(const ScheduleRequest& request, const StageOperand& read) {
  return given_for(request, read) != nullptr && read.buffer.owner == Buffer::Owner::input
             ? request.overwritten_by[read.buffer.index]
             : -1;
}

bool keeps_places(const Stage& stage) {
  return std::ranges::none_of(stage.program.instructions, [](const Instruction& step) {
    return step.is_along() && step.op.as<Along>().kernel != LineKernel::scan;
  });
}

bool clashes(const Stage& stage, const StageOperand& read, int output) {
  bool is_written = false;
  for (const StageOperand& written : stage.outputs) {
    if (written.buffer == Buffer{Buffer::Owner::output, output}) {
      // An output's pieces are disjoint, so a read of exactly one of them meets no other.
      if (read.has_layout() && keeps_places(stage) &&
          written.layout.broadcast_to(stage.domain) == read.layout) {
        return false;
      }
      is_written = true;
    }
  }
  return is_written;
}

StageOperand whole_tensor(Buffer buffer, const Operand& given) {
  const Dims& shape = given.view().shape();
  StageOperand whole{StageOperand::Kind::tensor, buffer,
                     BufferLayout(shape, given.view().strides())};
  for (const Selector& selector : Internal::selectors(given)) {
    whole.selectors.push_back(
        BufferLayout(selector.view.shape(), selector.view.strides()).broadcast_to(shape));
  }
  return whole;
}

bool Stage::varies_in_row(const BufferLayout& layout) const {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if ((reduced_axes >> axis & 1) != 0 && layout.shape()[axis] != 1 &&
        layout.strides()[axis] != 0) {
      return true;
    }
  }
  return false;
}

Axes Stage::axes() const {
  if (const auto along = std::ranges::find_if(program.instructions, &Instruction::is_along);
      along != program.instructions.end()) {
    const auto& op = along->op.as<Along>();
    return {Dims{op.axis}, false, op.is_exclusive, op.is_reversed};
  }
  return axes_in_mask(reduced_axes);
}

i64 Stage::row_length() const {
  return BufferLayout(with_ones(domain, ~i64{reduced_axes})).size();
}

Schedule make_schedule(const ScheduleRequest& request) {
  Cuts cuts;
  bool shares_stages = true;
  // Each round makes every cut that it finds the need for, so there are few.
  for (;;) {
    const std::size_t earlier_cuts = cuts.size();
    const bool shared_earlier = shares_stages;
    Partition partition(request, cuts, shares_stages);
    if (!partition.is_void()) {
      lower(request, partition);
    }
    std::vector<Stage>& stages = partition.schedule.stages;
    if (!partition.is_void()) {
      std::ranges::reverse(stages);
      StageChecker checker(request, partition, cuts);
      for (Stage& stage : stages) {
        shares_stages = checker.check(stage) && shares_stages;
      }
      checker.check_in_place(stages);
    }
    if (cuts.size() == earlier_cuts && shares_stages == shared_earlier) {
      if (partition.is_void()) {
        throw std::logic_error("weft has a fault: a partition is void, but asks for no cut");
      }
      for (const Stage& stage : stages) {
        verify(stage.program);
      }
      check_operand_rules(request, partition.schedule);
      return std::move(partition.schedule);
    }
  }
}

}  // namespace weft::detail::fusion
