// Estimates the time of maps, reductions and row kernels. The figures are rough, and for an H100.
#include "fusion/merge/plain.hpp"

#include <map>

#include "fusion/codegen/emit.hpp"
#include "fusion/nest/tiling.hpp"
#include "fusion/schedule/partition.hpp"
#include "kernels/rows/teams.hpp"

namespace weft::detail::fusion {
namespace {

/// A gather loads one element at a time, with arithmetic in 64 bits. It takes as long as so many
/// bytes.
constexpr double gathered_element = 12;
/// The kernels for reductions are slow where a row has at most so many elements.
constexpr i64 short_row = 32;
/// A row kernel is slow on runs of up to so many elements that are not whole vectors.
constexpr i64 ragged_run = 256;
constexpr double few_repeats = 8;

/// A kernel with tiles takes as long as so many bytes to find its places. That matters for an
/// operand between these two sizes: a smaller one takes no tiles.
constexpr double start_of_tiles = 6e6;
constexpr double few_transposed_bytes = 64 << 10;
constexpr double many_transposed_bytes = 24 << 20;

/// Choosing and sorting the top elements of one line takes as long as so many bytes.
constexpr double top_line = 8000;

/// The CPU draws fewer random numbers than these in less time than it takes to plan a nest.
constexpr double many_draws = 1 << 18;

class StagePrice {
 public:
  StagePrice(const ScheduleRequest& request, const Schedule& schedule, const Stage& stage)
      : request_(request),
        stage_(stage),
        elements_(static_cast<double>(BufferLayout(stage.domain).size())) {
    for (const auto* operands : {&stage.outputs, &stage.inputs}) {
      for (const StageOperand& operand : *operands) {
        if (operand.kind == StageOperand::Kind::address) {
          strain_bytes_ += gathered_element * static_cast<double>(operand.number);
        } else if (operand.kind == StageOperand::Kind::tensor) {
          const Operand* given = given_for(request, operand);
          add_tensor(operand, operands == &stage.inputs,
                     size_of(given != nullptr ? given->view().dtype()
                                              : schedule.temporaries[operand.buffer.index].dtype));
        }
      }
    }
    if (stage.line >= 0 &&
        request.graph.nodes[stage.line].op.as<Along>().kernel == LineKernel::top) {
      const int axis = request.graph.nodes[stage.line].op.as<Along>().axis;
      strain_bytes_ += top_line * elements_ / static_cast<double>(stage.domain[axis]);
    }
    if (wastes_random_words()) {
      slowness_ = std::max(slowness_, 4.0);
    }
    // Whatever is broadcast is loaded from the cache for each vector, unless a row kernel holds it.
    strain_bytes_ += stage.kernel == Stage::Kernel::rows || stage.line >= 0
                         ? 0
                         : std::max(cached_bytes_ - bytes_, 0.0) / 4;
  }

  /// Whether the stage does something that its kernel is known to do slowly.
  bool is_strained() const { return strain_bytes_ != 0 || slowness_ > usual_slowness; }

  double cost() const {
    double instructions = 2;
    for (const Instruction& step : stage_.program.instructions) {
      const bool is_per_element = stage_.has_reductions
                                      ? step.level == Level::element || step.is_reduction()
                                      : step.level != Level::uniform;
      instructions += is_per_element ? instructions_for(step.op, step.type) : 0;
    }
    return (cost_of_bounds(bytes_ + strain_bytes_, elements_ * instructions) * slowness_) +
           launch_cost(request_.target);
  }

 private:
  static constexpr double usual_slowness = 1.03;

  /// The CPU's general loops make a block of four words for each element, and use only one of them.
  bool wastes_random_words() const {
    const auto draws = [](const Instruction& step) { return step.op.is<Random>(); };
    return request_.target.vendor == Vendor::cpu && stage_.kernel != Stage::Kernel::rows &&
           elements_ >= many_draws && std::ranges::any_of(stage_.program.instructions, draws);
  }

  void add_tensor(const StageOperand& operand, bool is_read, int size) {
    const BufferLayout& layout = operand.layout;
    double distinct = 1;
    int nearest = -1;
    for (int axis = 0; axis < layout.rank(); ++axis) {
      if (layout.strides()[axis] != 0 && layout.shape()[axis] > 1) {
        distinct *= static_cast<double>(layout.shape()[axis]);
        nearest =
            nearest < 0 || std::abs(layout.strides()[axis]) < std::abs(layout.strides()[nearest])
                ? axis
                : nearest;
      }
    }
    const double bytes = distinct * size;
    bytes_ += bytes;
    inner_axis_ = inner_axis_ < 0 && distinct == elements_ ? nearest : inner_axis_;
    if (nearest < 0) {
      return;
    }
    if (distinct == elements_) {
      // Views of one buffer each take loads of their own, and those with steps waste part of them.
      const bool has_steps = std::abs(layout.strides()[nearest]) > 1;
      const int views = ++views_[{operand.buffer, is_read}];
      strain_bytes_ += views > 1 && has_steps ? bytes : (views > 2 ? 1 : 0);
      // Tiles are slow where one side has runs of only a few elements, such as a pixel's colours.
      const i64 shortest = std::min(layout.shape()[nearest], layout.shape()[inner_axis_]);
      slowness_ = std::max(
          slowness_, !stage_.has_reductions && nearest != inner_axis_ && shortest <= 4 ? 1.3 : 1);
      if (stage_.kernel == Stage::Kernel::map && nearest != inner_axis_ &&
          request_.target.vendor != Vendor::cpu && bytes >= few_transposed_bytes &&
          bytes <= many_transposed_bytes) {
        strain_bytes_ = std::max(strain_bytes_, start_of_tiles);
      }
      if (is_read && stage_.has_reductions) {
        add_reduced(layout, nearest, bytes);
      }
    } else if (is_read) {
      // An element that is repeated a few times, as a byte is to unpack it, makes very short rows.
      if (!stage_.has_reductions && inner_axis_ >= 0 && layout.strides()[inner_axis_] == 0 &&
          elements_ <= few_repeats * distinct) {
        slowness_ = std::max(slowness_, 1.3);
      }
      cached_bytes_ +=
          layout.strides()[inner_axis_ < 0 ? nearest : inner_axis_] != 0 ? elements_ * size : 0;
    }
  }

  void add_reduced(const BufferLayout& layout, int nearest, double bytes) {
    const bool is_rows =
        stage_.kernel == Stage::Kernel::rows && request_.target.vendor != Vendor::cpu;
    const i64 length = stage_.row_length();
    // This finds the elements that are adjacent in memory, and in one row.
    i64 run = 1;
    for (int axis = 0; axis < layout.rank(); ++axis) {
      if ((stage_.reduced_axes >> axis & 1) != 0 && layout.shape()[axis] > 1 &&
          std::abs(layout.strides()[axis]) == run) {
        run *= layout.shape()[axis];
        axis = -1;
      }
    }
    const bool is_across = (stage_.reduced_axes >> nearest & 1) == 0;
    if (is_rows && run > 1 && run <= short_row && length > ragged_run) {
      // Each thread loads single elements, and a wave uses a small part of each line of the cache.
      slowness_ = std::max(slowness_, 4.0);
    } else if (length <= short_row || (run > 1 && run <= short_row)) {
      slowness_ = std::max(slowness_, 1.5);
    } else if (run == length && run <= 2 * short_row && run % 4 != 0) {
      slowness_ = std::max(slowness_, 1.2);
    } else if (is_rows && (is_across || (run < length && run <= ragged_run && run % 4 != 0))) {
      slowness_ = std::max(slowness_, is_across ? 1.3 : 2.0);
    }
    // A row kernel exchanges a position and its value together, which takes several words.
    if (is_rows && stage_.program.phases() > 2 && takes_positions(stage_.program)) {
      slowness_ = std::max(slowness_, 2.0);
    }
    // A row that cannot be held is read again in each round.
    if (is_rows && 2 * length > row_capacity(request_.target)) {
      bytes_ += bytes * (stage_.program.phases() - 1);
    }
  }

  const ScheduleRequest& request_;
  const Stage& stage_;
  double elements_;
  double bytes_ = 0;
  /// What it loses in other ways, as bytes.
  double strain_bytes_ = 0;
  double cached_bytes_ = 0;
  double slowness_ = usual_slowness;
  /// The axis along which the first operand that is not broadcast has its nearest elements.
  int inner_axis_ = -1;
  std::map<std::pair<Buffer, bool>, int> views_;
};

}  // namespace

double launch_cost(const Target& target) {
  return target.vendor == Vendor::cpu ? 1e4 : 4e6;
}

double cost_of(const ScheduleRequest& request, const Schedule& schedule) {
  double cost = 0;
  for (const Stage& stage : schedule.stages) {
    cost += StagePrice(request, schedule, stage).cost();
  }
  return cost;
}

bool may_be_improved(const ScheduleRequest& request, const Schedule& schedule) {
  return schedule.stages.size() > 1 ||
         (!schedule.stages.empty() &&
          StagePrice(request, schedule, schedule.stages[0]).is_strained());
}

}  // namespace weft::detail::fusion
