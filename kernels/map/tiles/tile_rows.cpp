// Chooses how threads share the map within a tile. Shared memory has no use for coalescing, so any
// axis can be the row and any the one that neighbouring threads step along. What matters is idle
// threads, elements left over, and threads that meet in one bank.
#include <algorithm>
#include <bit>
#include <limits>

#include "core/support/integers.hpp"
#include "kernels/map/tiles/tile_plan.hpp"

namespace weft::detail {
namespace {

/// Both vendors serve 32 threads at a time from 32 banks of 4 bytes.
constexpr int banks = 32;
constexpr int bank_bytes = 4;

// Costs are instructions of one wave, roughly as counted in sm_90's code. A turn of the banks takes
// as long as four of them.
constexpr i64 bank_turn_cost = 4;
constexpr i64 item_cost = 20;
constexpr i64 digit_cost = 25;
constexpr i64 slot_cost = 10;
constexpr i64 access_cost = 2;

class RowChooser {
 public:
  RowChooser(const Problem& problem, int wave_size, int block_threads, TilePlan& plan)
      : problem_(problem), wave_size_(wave_size), block_threads_(block_threads), plan_(plan) {
    for (int axis = 0; axis < problem.rank; ++axis) {
      if (plan.extents[axis] > 1) {
        axes_.push_back(axis);
        elements_ *= plan.extents[axis];
      }
    }
    if (axes_.empty()) {
      axes_.push_back(0);
    }
  }

  void choose() {
    // Neighbouring threads do well only along an axis that is innermost for some operand.
    u32 innermost = 1U << *axes_.begin();
    for (const CopyGroup& group : plan_.copies.groups) {
      innermost |= group.axes.empty() ? 0 : 1U << group.axes[0];
    }
    for (const int row : axes_) {
      for (const int first : axes_) {
        if ((innermost >> first & 1) != 0) {
          consider(row, first, false);
          if (first == row) {
            consider(row, first, true);
          }
        }
      }
    }
    plan_.rows = best_;
    plan_.spreads_slots = best_spreads_;
  }

 private:
  void consider(int row, int first, bool spreads) {
    const i64 slots = (plan_.extents[row] / tile_vector) + (plan_.extents[row] % tile_vector);
    const i64 row_count = elements_ / plan_.extents[row];
    WalkPlan& walk = plan_.rows;
    plan_.spreads_slots = spreads;
    walk.loop_axis = row;
    walk.loop_threads = std::max<i64>(block_threads_ / row_count, first == row ? banks / 4 : 1);
    walk.loop_threads = std::min(walk.loop_threads, slots);
    walk.axes.clear();
    walk.axes.push_back(first);
    for (const int axis : axes_) {
      if (axis != first && axis != row) {
        walk.axes.push_back(axis);
      }
    }
    if (first != row) {
      walk.axes.push_back(row);
    }

    const i64 items = row_count * walk.loop_threads;
    const i64 waves = divide_up(items, wave_size_);
    const i64 rounds = divide_up(items, block_threads_);
    // This weighs the work that is done equally with the time for which the block holds its memory.
    const i64 busy = waves + (rounds * block_threads_ / wave_size_);
    const i64 steps = divide_up(slots, walk.loop_threads);
    const auto total = [&](bool with_conflicts) {
      return busy *
             (item_cost + (digit_cost * walk.axes.size()) + (steps * cost_of_slot(with_conflicts)));
    };
    if (total(false) < best_cost_) {
      if (const i64 cost = total(true); cost < best_cost_) {
        best_cost_ = cost;
        best_ = walk;
        best_spreads_ = spreads;
      }
    }
  }

  i64 cost_of_slot(bool with_conflicts) const {
    i64 cost = slot_cost;
    for (int i = 0; i < problem_.operands.size(); ++i) {
      if (!problem_.operands[i].is_tensor()) {
        continue;
      }
      const Access access = plan_.access(problem_, i);
      const int size = size_of(problem_.operands[i].dtype);
      const int bytes = access == Access::vector ? std::min(widest_access, tile_vector * size)
                                                 : alignment_of(problem_.operands[i].dtype);
      const int accesses = tile_vector * size / bytes;
      const i64 turns = with_conflicts ? bank_turns(i, bytes) : std::max(bytes / bank_bytes, 1);
      cost += accesses * (access_cost + (bank_turn_cost * turns));
    }
    return cost;
  }

  /// Returns the banks' turns when the first threads each access `bytes` of an operand.
  i64 bank_turns(int operand, int bytes) const {
    const WalkPlan& walk = plan_.rows;
    const Strides& strides = plan_.operands[operand].strides;
    const int shift = std::countr_zero(static_cast<unsigned>(std::max(bytes, bank_bytes)));
    const int places = banks * bank_bytes >> shift;
    std::array<i64, banks> last_word{};
    std::array<int, banks> turns{};
    std::array<i64, max_tile_rank> position{};
    i64 offset = 0;
    for (int thread = 0; thread < banks; ++thread) {
      const i64 word = offset >> shift;
      const i64 place = word & (places - 1);
      turns[place] += turns[place] == 0 || last_word[place] != word ? 1 : 0;
      last_word[place] = word;
      for (int digit = 0; digit < walk.axes.size(); ++digit) {
        const int axis = walk.axes[digit];
        const bool steps_by_slot = axis == walk.loop_axis && !plan_.spreads_slots;
        const i64 stride = strides[axis] * (steps_by_slot ? tile_vector : 1);
        offset += stride;
        if (++position[digit] < walk.radix(axis, plan_.extents)) {
          break;
        }
        offset -= std::exchange(position[digit], 0) * stride;
      }
    }
    return *std::max_element(turns.begin(), turns.end());
  }

  const Problem& problem_;
  int wave_size_;
  int block_threads_;
  /// `plan_.rows` holds the candidate that is being costed.
  TilePlan& plan_;
  AxisList axes_;
  i64 elements_ = 1;
  i64 best_cost_ = std::numeric_limits<i64>::max();
  WalkPlan best_;
  bool best_spreads_ = false;
};

}  // namespace

void choose_rows(const Problem& problem, int wave_size, int block_threads, TilePlan& plan) {
  RowChooser(problem, wave_size, block_threads, plan).choose();
}

}  // namespace weft::detail
