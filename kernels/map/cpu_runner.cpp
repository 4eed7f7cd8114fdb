// Runs a map over blocks small enough to stay in the first-level cache. A block that is dense and
// of the loop's dtype is used where it lies, and any other goes through a buffer.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "backends/host/aligned_bytes.hpp"
#include "backends/host/parallel.hpp"
#include "core/axis_order.hpp"
#include "core/overlap/overlap.hpp"
#include "core/selectors.hpp"
#include "core/support/integers.hpp"
#include "kernels/common/arguments.hpp"
#include "kernels/cpu/panels.hpp"
#include "kernels/cpu/route.hpp"
#include "kernels/map/work.hpp"
#include "weft/device/operands/selection.hpp"

namespace weft::detail::host {
namespace {

constexpr i64 arena_bytes = 48 << 10;

/// A block's bytes of the widest operand. On a two-core Xeon, 4,096 was slower for streamed stores.
constexpr i64 block_bytes = 1024;

/// Returns a bit for each output that is large enough to be written around the cache.
u64 large_outputs(const Problem& problem) {
  u64 outputs = 0;
  for (int i = 0; i < problem.outputs; ++i) {
    if (problem.count * size_of(problem.operands[i].dtype) >= (32 << 20)) {
      outputs |= u64{1} << i;
    }
  }
  return outputs;
}

/// How a problem is cut into blocks.
enum class Blocking : u8 {
  rows,
  /// The rows of a panel, each of which is short and starts far from the last.
  panel_rows,
  /// Blocks are as large and as square as can be, so that each uses whole cache lines along both of
  /// the first two axes.
  squares,
};

/// Returns the axis along which some operand's elements are closer than along a row, or 0. If there
/// are several, the operand whose rows waste most of each cache line decides.
int transposed_axis(const Problem& problem) {
  int found = 0;
  i64 widest_row_stride = 0;
  for (const ProblemOperand& operand : problem.operands) {
    const i64 row_stride = operand.is_tensor() ? std::abs(operand.strides[0]) : 0;
    i64 shortest = row_stride;
    int nearest = 0;
    for (int axis = 1; axis < problem.rank; ++axis) {
      if (const i64 stride = std::abs(operand.strides[axis]); stride != 0 && stride < shortest) {
        shortest = stride;
        nearest = axis;
      }
    }
    if (nearest != 0 && row_stride > widest_row_stride) {
      widest_row_stride = row_stride;
      found = nearest;
    }
  }
  return found;
}

/// Cuts the problem into blocks. All threads share one schedule.
class Schedule {
 public:
  /// `streamable` has a bit for each output that may be written around the cache.
  Schedule(const Problem& problem, const HostKernel& kernel, Blocking blocking, u64 streamable)
      : problem_(problem), blocking_(blocking) {
    const bool is_square = blocking == Blocking::squares;
    i64 element_bytes = 0;
    i64 widest = 1;
    for (int i = 0; i < problem.values(); ++i) {
      const i64 stored = size_of(problem.operands[i].dtype);
      element_bytes += stored + size_of(kernel.dtypes[i]);
      widest = std::max(widest, stored);
    }
    const i64 usable = arena_bytes - (2 * BlockBuffers::alignment * problem.operands.size());
    capacity_ = static_cast<i64>(std::bit_floor<u64>(usable / element_bytes));
    capacity_ = is_square ? capacity_ : std::min(capacity_, block_bytes / widest);
    const i64 side = i64{1} << (std::countr_zero(static_cast<u64>(capacity_)) / 2);
    const i64 fewest_rows = is_square ? std::min(extent(1), side) : 1;
    // An even width keeps each byte of a packed output within one block.
    full_.columns = std::min(problem.extents[0], capacity_ / fewest_rows / 2 * 2);
    full_.rows = std::min(extent(1), capacity_ / full_.columns);
    if (problem.selectors != 0) {
      // A block is selected as a whole.
      full_ = {selects_within_rows(problem) ? 1 : full_.columns, 1};
      std::ranges::transform(problem.operands, arguments_.begin(),
                             [](const ProblemOperand& operand) { return argument_of(operand); });
      std::fill_n(arguments_.begin() + problem.operands.size(), max_selectors - problem.selectors,
                  OperandArgument{});
    }
    for (int i = 0; i < problem.values(); ++i) {
      routes_.push_back(
          route_for(problem.operands[i], kernel.dtypes[i], (streamable >> i & 1) != 0));
    }
  }

  const Problem& problem() const { return problem_; }
  /// Returns by how many blocks the prefetches are ahead of the loop, or 0 if there are none.
  i64 prefetch_lead() const {
    return blocking_ == Blocking::rows ? 0 : (blocking_ == Blocking::squares ? 1 : 6);
  }
  const InlineVector<Route, max_operands + 1>& routes() const { return routes_; }
  /// These are set only if there are selectors, which are padded to `max_selectors`.
  const OperandArgument* arguments() const { return arguments_.data(); }
  /// The most elements in a block.
  i64 capacity() const { return capacity_; }
  i64 extent(int axis) const { return axis < problem_.rank ? problem_.extents[axis] : 1; }
  /// A full block's extent along `axis`.
  i64 step(int axis) const { return axis == 0 ? full_.columns : (axis == 1 ? full_.rows : 1); }
  i64 blocks_along(int axis) const { return divide_up(extent(axis), step(axis)); }

  i64 block_count() const {
    i64 count = 1;
    for (int axis = 0; axis < problem_.rank; ++axis) {
      count *= blocks_along(axis);
    }
    return count;
  }

 private:
  Route route_for(const ProblemOperand& operand, DType kernel_dtype, bool is_streamable) const {
    Route route(operand, kernel_dtype,
                {operand.strides[0], problem_.rank > 1 ? operand.strides[1] : 0});
    if (operand.use == Use::output) {
      route.is_also_input = is_also_input(problem_, operand);
      route.is_streamed = is_streamable && route.is_dense(full_) && !route.is_also_input;
    }
    // The CPU's own prefetcher does not follow many short runs. In a panel, the rows of a buffer
    // are in the cache already, and rows that follow each other are one long run.
    const bool has_short_runs =
        blocking_ == Blocking::squares ||
        (blocking_ == Blocking::panel_rows &&
         std::abs(route.strides.row) > (extent(0) * route.stored_size) + cache_line_bytes);
    route.is_prefetched =
        has_short_runs && operand.is_tensor() && !operand.is_packed && !route.is_streamed;
    return route;
  }

  const Problem& problem_;
  Blocking blocking_;
  i64 capacity_;
  Block full_{};
  InlineVector<Route, max_operands + 1> routes_;
  std::array<OperandArgument, max_problem_operands> arguments_;
};

/// One thread's buffers, and its work on them.
class Worker {
 public:
  Worker(const Schedule& schedule, const HostKernel& kernel, const void* function)
      : schedule_(schedule), kernel_(kernel), function_(function) {
    std::byte* next = arena_.data();
    for (const Route& route : schedule.routes()) {
      buffers_.push_back(route, schedule.capacity(), next);
    }
  }

  void run(i64 first_block, i64 end_block) {
    Position position = position_of(first_block);
    const i64 lead = schedule_.prefetch_lead();
    Position ahead = lead == 0 ? Position{} : position_of(first_block + lead);
    for (i64 block = first_block; block < end_block; ++block) {
      if (lead != 0 && block + lead < end_block) {
        prefetch_block(ahead);
        advance(ahead);
      }
      run_block(position);
      advance(position);
    }
    finish_streaming();
  }

 private:
  using Position = std::array<i64, max_rank>;

  Position position_of(i64 block) const {
    Position position{};
    for (int axis = 0; axis < schedule_.problem().rank; ++axis) {
      position[axis] = block % schedule_.blocks_along(axis) * schedule_.step(axis);
      block /= schedule_.blocks_along(axis);
    }
    return position;
  }

  void advance(Position& position) const {
    for (int axis = 0; axis < schedule_.problem().rank; ++axis) {
      position[axis] += schedule_.step(axis);
      if (position[axis] < schedule_.extent(axis)) {
        return;
      }
      position[axis] = 0;
    }
  }

  u64 address_at(const Position& position, int operand) const {
    const Problem& problem = schedule_.problem();
    u64 address = problem.operands[operand].address();
    for (int axis = 0; axis < problem.rank; ++axis) {
      address += position[axis] * problem.operands[operand].strides[axis];
    }
    return address;
  }

  Block block_at(const Position& position) const {
    return {std::min(schedule_.step(0), schedule_.extent(0) - position[0]),
            std::min(schedule_.step(1), schedule_.extent(1) - position[1])};
  }

  void prefetch_block(const Position& position) const {
    for (int i = 0; i < buffers_.size(); ++i) {
      if (const Route& route = schedule_.routes()[i]; route.is_prefetched) {
        prefetch(address_at(position, i), route.strides, block_at(position), route.stored_size);
      }
    }
  }

  void run_block(const Position& position) {
    const Problem& problem = schedule_.problem();
    const Block block = block_at(position);
    if (problem.selectors != 0) {
      run_selected(position, block);
      return;
    }
    for (int i = 0; i < buffers_.size(); ++i) {
      blocks_[i] = buffers_[i].place(address_at(position, i), block);
    }
    kernel_.loop(function_, blocks_.data(), block.count());
    for (int i = 0; i < problem.outputs; ++i) {
      buffers_[i].write_back();
    }
  }

  void run_selected(const Position& position, Block block) {
    const Problem& problem = schedule_.problem();
    const OperandArgument* arguments = schedule_.arguments();
    Selection<max_selectors> selection;
    selection.read(arguments + problem.values(), [&](int i) {
      return i < problem.selectors ? address_at(position, problem.values() + i) : 0;
    });
    selection.decide(arguments + problem.values());
    if (!selection.keeps_any(arguments, problem.outputs)) {
      return;
    }
    for (int i = 0; i < buffers_.size(); ++i) {
      blocks_[i] =
          selection.keeps(arguments[i])
              ? buffers_[i].place(address_at(position, i) + selection.shift(arguments[i]), block)
              : buffers_[i].scratch();
    }
    kernel_.loop(function_, blocks_.data(), block.count());
    for (int i = 0; i < problem.outputs; ++i) {
      if (selection.keeps(arguments[i])) {
        buffers_[i].write_back();
      }
    }
  }

  const Schedule& schedule_;
  const HostKernel& kernel_;
  const void* function_;
  InlineVector<BlockBuffers, max_operands + 1> buffers_;
  std::array<void*, max_operands + 1> blocks_;
  alignas(BlockBuffers::alignment) std::array<std::byte, arena_bytes> arena_;
};

}  // namespace
}  // namespace weft::detail::host

void weft::detail::MapWork::run_on_cpu(const Problem& any) const {
  const auto& loop = *static_cast<const HostKernel*>(code().kernel.loaded);
  const void* const function = code().kernel.function;
  const i64 threads = plan().forced->cpu_threads(any.count);
  // Measured: outside panels, stores around the cache pay only once many threads saturate memory.
  const u64 large = host::large_outputs(any);
  const u64 streamable = large != 0 && host::available_threads() >= 4 ? large : 0;
  const auto run = [&](const host::Schedule& schedule) {
    host::parallel_ranges(schedule.block_count(), threads, [&](i64 first, i64 end) {
      host::Worker(schedule, loop, function).run(first, end);
    });
  };
  const int axis = host::transposed_axis(any);
  if (axis == 0 || any.selectors != 0) {
    run({any, loop, host::Blocking::rows, streamable});
    return;
  }
  Problem turned = any;
  swap_axes(turned, 1, axis);
  if (!host::Panels::suit(turned)) {
    run({turned, loop, host::Blocking::squares, streamable});
    return;
  }
  const host::Panels panels(turned, std::clamp<i64>(threads, 1, host::available_threads()));
  host::parallel_ranges(panels.count(), threads, [&](i64 first, i64 end) {
    panels.run(first, end, [&](const Problem& panel) {
      const host::Schedule schedule(panel, loop, host::Blocking::panel_rows,
                                    large & ~panels.buffered());
      host::Worker(schedule, loop, function).run(0, schedule.block_count());
    });
  });
}
