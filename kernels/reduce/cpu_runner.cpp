// A tile is some neighbouring outputs, its columns. Each has a few accumulators that take rows in
// turn. A chunk is a short run of rows, and the chunks' totals are combined in pairs.
#include <algorithm>
#include <cstring>

#include "backends/host/parallel.hpp"
#include "core/axis_order.hpp"
#include "core/support/integers.hpp"
#include "kernels/cpu/route.hpp"
#include "kernels/reduce/cascade.hpp"
#include "kernels/reduce/work.hpp"

namespace weft::detail {
namespace host {
namespace {

/// The elements that one accumulator takes, one after another.
constexpr i64 chain_length = 16;
/// The accumulators must be enough to keep the vector units busy, yet fit the first-level cache.
constexpr i64 busy_lanes = 64;
constexpr i64 most_lanes = 2048;
constexpr i64 most_lane_bytes = 16 << 10;
/// A reduced axis shorter than this has its vectors across the outputs.
constexpr i64 shortest_row = 32;
/// Up to this length, combining a row's accumulators costs more than folding its elements into
/// them. So a tile takes several such rows, with about `stacked_elements` in all, and combines them
/// at once.
constexpr i64 longest_stacked_row = 512;
constexpr i64 stacked_elements = 4096;

/// Cuts the problem into tiles and chunks. All threads share one schedule.
class ReduceSchedule {
 public:
  ReduceSchedule(const ReduceProblem& problem, bool batch_invariant, const HostReducer& loops)
      : problem_(problem) {
    choose_axes(batch_invariant);
    const i64 rows = extent(row_axis_);
    const bool along_rows =
        column_axis_ < 0 || (row_axis_ >= 0 && is_nearer(row_axis_, column_axis_));
    const i64 wanted =
        batch_invariant || along_rows ? busy_lanes : busy_lanes / extent(column_axis_);
    turns_ = rows < shortest_row ? 1 : power_of_two_below(std::min(wanted, rows / 4));
    const i64 lanes = std::min(most_lanes, most_lane_bytes / loops.facts.accumulator_bytes);
    columns_ =
        along_rows && turns_ > 1 ? 1 : std::clamp<i64>(lanes / turns_, 1, extent(column_axis_));
    rows_in_block_ = turns_ * std::clamp<i64>(most_lanes / (columns_ * turns_), 1, chain_length);
    is_stacked_ = along_rows && turns_ > 1 && rows <= longest_stacked_row && chunks() == 1 &&
                  extent(column_axis_) > 1 && can_gather(loops.facts.accumulator_bytes);
    if (is_stacked_) {
      columns_ = std::min(stacked_elements / rows, extent(column_axis_));
    }

    for (int i = 0; i < loops.blocks; ++i) {
      const ProblemOperand& operand = problem.operands[i];
      BlockStrides strides{stride(operand, column_axis_), stride(operand, row_axis_)};
      if (columns_ == 1) {
        strides = {i < problem.outputs ? size_of(operand.dtype) : strides.row, 0};
      } else if (is_stacked_ && i >= problem.outputs) {
        std::swap(strides.column, strides.row);
      }
      routes_.push_back(operand, loops.dtypes[i], strides);
    }
  }

  const ReduceProblem& problem() const { return problem_; }
  const InlineVector<Route, max_operands + 1>& routes() const { return routes_; }
  /// Returns the number of accumulators for one output.
  i64 turns() const { return turns_; }
  i64 lanes() const { return columns_ * turns_; }
  /// Whether a block has each output's elements together, and not each row's.
  bool is_stacked() const { return is_stacked_; }
  i64 rows_in_block() const { return rows_in_block_; }
  i64 capacity() const { return columns_ * std::min(rows_in_block_, extent(row_axis_)); }

  i64 tiles() const {
    return problem_.kept_count / extent(column_axis_) * divide_up(extent(column_axis_), columns_);
  }
  i64 chunks() const {
    return problem_.reduced_count / extent(row_axis_) * divide_up(extent(row_axis_), chunk_rows());
  }

  /// These two move `addresses` to a tile or a chunk, and return its columns or its rows.
  i64 enter_tile(i64 tile, u64* addresses) const {
    return enter(tile, column_axis_, columns_, 0, problem_.kept_rank, addresses);
  }
  i64 enter_chunk(i64 chunk, u64* addresses) const {
    return enter(chunk, row_axis_, chunk_rows(), problem_.kept_rank, problem_.rank, addresses);
  }

  i64 row_stride(int operand) const { return stride(problem_.operands[operand], row_axis_); }
  /// A lone column is laid out as one row.
  Block block_of(i64 columns, i64 rows) const {
    return columns_ == 1 ? Block{rows, 1} : Block{columns, rows};
  }

 private:
  i64 chunk_rows() const { return chain_length * turns_; }
  i64 extent(int axis) const { return axis < 0 ? 1 : problem_.extents[axis]; }
  static i64 stride(const ProblemOperand& operand, int axis) {
    return axis < 0 ? 0 : operand.strides[axis];
  }
  bool is_nearer(int a, int b) const {
    return distance_of(problem_.main().strides[a]) < distance_of(problem_.main().strides[b]);
  }

  void choose_axes(bool batch_invariant) {
    for (int axis = 0; axis < problem_.kept_rank; ++axis) {
      column_axis_ = column_axis_ < 0 || is_nearer(axis, column_axis_) ? axis : column_axis_;
    }
    // The first reduced axis serves unless it is so short that each chunk would be tiny.
    const i64 enough = batch_invariant || problem_.kept_count < busy_lanes ? chain_length : 1;
    for (int axis = problem_.kept_rank; axis < problem_.rank; ++axis) {
      if (row_axis_ < 0 || (extent(row_axis_) < enough && extent(axis) > extent(row_axis_))) {
        row_axis_ = axis;
      }
    }
  }

  void advance(int axis, i64 steps, u64* addresses) const {
    for (int i = 0; i < routes_.size(); ++i) {
      addresses[i] += steps * stride(problem_.operands[i], axis);
    }
  }

  /// `position` counts steps of `step` along `inner`, and then elements of the other axes.
  i64 enter(i64 position, int inner, i64 step, int first, int end, u64* addresses) const {
    i64 start = position * step;
    if (end - first > 1) {
      const i64 along = divide_up(extent(inner), step);
      start = position % along * step;
      position /= along;
      for (int axis = first; axis < end; ++axis) {
        if (axis != inner) {
          advance(axis, position % extent(axis), addresses);
          position /= extent(axis);
        }
      }
    }
    advance(inner, start, addresses);
    return std::min(step, extent(inner) - start);
  }

  const ReduceProblem& problem_;
  int column_axis_ = -1;
  int row_axis_ = -1;
  i64 turns_;
  i64 columns_;
  i64 rows_in_block_;
  bool is_stacked_;
  InlineVector<Route, max_operands + 1> routes_;
};

/// One thread's buffers, and its work on one tile at a time.
class ReduceWorker {
 public:
  ReduceWorker(const ReduceSchedule& schedule, const HostReducer& loops, const void* reducer)
      : schedule_(schedule),
        loops_(loops),
        reducer_(reducer),
        outputs_(schedule.problem().outputs),
        cascade_(loops, reducer, schedule.lanes(), schedule.chunks()),
        arena_(stacked_bytes(schedule, loops) + buffer_bytes(schedule)) {
    std::byte* next = arena_.data() + stacked_bytes(schedule, loops);
    for (const Route& route : schedule.routes()) {
      BlockBuffers& buffers = buffers_.push_back(route, schedule.capacity(), next);
      // `finish` may take a scalar that no chunk has staged.
      if (!route.operand->is_tensor()) {
        blocks_[buffers_.size() - 1] = buffers.place(route.operand->address(), {1, 1});
      }
    }
  }

  void start(i64 tile) {
    for (int i = 0; i < buffers_.size(); ++i) {
      tile_[i] = schedule_.routes()[i].operand->address();
    }
    columns_ = schedule_.enter_tile(tile, tile_.data());
    cascade_.start(lanes());
  }

  void add_chunks(i64 first, i64 end) {
    for (i64 chunk = first; chunk < end; ++chunk) {
      fold_chunk(chunk, cascade_.next());
      cascade_.add();
    }
  }

  void save(std::byte* totals) { std::memcpy(totals, cascade_.total(), bytes_of(lanes())); }

  void add_saved(const std::byte* totals) {
    std::memcpy(cascade_.next(), totals, bytes_of(lanes()));
    cascade_.add();
  }

  /// Finishes the tile's outputs. If `kept` is not null, the tile's one total goes there instead.
  void finish(void* kept) {
    std::byte* totals = cascade_.total();
    for (i64 half = lanes() / 2; half >= columns_; half /= 2) {
      loops_.merge(reducer_, totals, totals + bytes_of(half), half);
    }
    if (kept != nullptr) {
      std::memcpy(kept, totals, bytes_of(1));
      return;
    }
    for (int i = 0; i < outputs_; ++i) {
      blocks_[i] = buffers_[i].place(tile_[i], {columns_, 1});
    }
    loops_.finish(reducer_, totals, schedule_.problem().reduced_count, blocks_.data(), columns_);
    for (int i = 0; i < outputs_; ++i) {
      buffers_[i].write_back();
    }
  }

 private:
  using Addresses = std::array<u64, max_operands + 1>;

  /// The arena starts with room for a stacked tile's accumulators, one output's after another's.
  static i64 stacked_bytes(const ReduceSchedule& schedule, const HostReducer& loops) {
    return schedule.is_stacked()
               ? round_up(schedule.lanes() * loops.facts.accumulator_bytes, BlockBuffers::alignment)
               : 0;
  }

  static i64 buffer_bytes(const ReduceSchedule& schedule) {
    i64 bytes = 0;
    for (const Route& route : schedule.routes()) {
      bytes += BlockBuffers::most_bytes(route, schedule.capacity());
    }
    return bytes;
  }

  i64 lanes() const { return columns_ * schedule_.turns(); }
  i64 bytes_of(i64 totals) const { return totals * loops_.facts.accumulator_bytes; }

  void fold_chunk(i64 chunk, std::byte* totals) {
    Addresses addresses;
    std::copy_n(tile_.begin(), buffers_.size(), addresses.begin());
    const i64 rows = schedule_.enter_chunk(chunk, addresses.data());
    if (schedule_.is_stacked()) {
      fold_stacked(addresses, rows, totals);
      return;
    }
    loops_.reset(reducer_, totals, lanes());
    for (i64 row = 0; row < rows; row += schedule_.rows_in_block()) {
      const Block block =
          schedule_.block_of(columns_, std::min(schedule_.rows_in_block(), rows - row));
      for (int i = outputs_; i < buffers_.size(); ++i) {
        blocks_[i] = buffers_[i].place(addresses[i] + (row * schedule_.row_stride(i)), block);
      }
      loops_.fold(reducer_, totals, lanes(), blocks_.data(), block.count());
    }
  }

  /// Folds each output's elements as a lone column's are, so its bits are the same. Then it turns
  /// the accumulators into the order of any other tile's.
  void fold_stacked(const Addresses& addresses, i64 rows, std::byte* totals) {
    const i64 turns = schedule_.turns();
    std::byte* const stacked = arena_.data();
    loops_.reset(reducer_, stacked, lanes());
    for (i64 column = 0; column < columns_; ++column) {
      for (int i = outputs_; i < buffers_.size(); ++i) {
        blocks_[i] = static_cast<std::byte*>(buffers_[i].place(addresses[i], {rows, columns_})) +
                     (column * rows * schedule_.routes()[i].kernel_size);
      }
      loops_.fold(reducer_, stacked + bytes_of(column * turns), turns, blocks_.data(), rows);
    }
    gather(totals, stacked, {bytes_of(turns), bytes_of(1)}, {columns_, turns},
           loops_.facts.accumulator_bytes);
  }

  const ReduceSchedule& schedule_;
  const HostReducer& loops_;
  const void* reducer_;
  int outputs_;
  Cascade cascade_;
  AlignedBytes arena_;
  InlineVector<BlockBuffers, max_operands + 1> buffers_;
  std::array<void*, max_operands + 1> blocks_{};
  Addresses tile_{};
  i64 columns_ = 0;
};

}  // namespace
}  // namespace host

void ReduceWork::run_on_cpu(const ReduceProblem& any, void* total) const {
  const host::ReduceSchedule schedule(any, plan_.batch_invariant, loops());
  const i64 tiles = schedule.tiles();
  const i64 chunks = schedule.chunks();
  const i64 threads =
      std::clamp<i64>(plan_.forced->cpu_threads(any.count), 1, host::available_threads());
  // With a few tasks each, threads that get one more than the others lose little.
  const i64 wanted_parts = threads == 1 ? 1 : divide_up(8 * threads, tiles);
  const i64 chunks_in_part = power_of_two_above(divide_up(chunks, wanted_parts));
  const i64 parts = divide_up(chunks, chunks_in_part);

  const i64 part_bytes = schedule.lanes() * loops().facts.accumulator_bytes;
  const host::AlignedBytes partials(parts > 1 ? tiles * parts * part_bytes : 0);
  if (parts > 1) {
    host::parallel_ranges(tiles * parts, threads, [&](i64 first, i64 end) {
      host::ReduceWorker worker(schedule, loops(), code().kernel.function);
      for (i64 task = first; task < end; ++task) {
        const i64 begin = task / tiles * chunks_in_part;
        worker.start(task % tiles);
        worker.add_chunks(begin, std::min(begin + chunks_in_part, chunks));
        worker.save(partials.data() + (task * part_bytes));
      }
    });
  }
  host::parallel_ranges(tiles, threads, [&](i64 first, i64 end) {
    host::ReduceWorker worker(schedule, loops(), code().kernel.function);
    for (i64 tile = first; tile < end; ++tile) {
      worker.start(tile);
      if (parts > 1) {
        for (i64 part = 0; part < parts; ++part) {
          worker.add_saved(partials.data() + (((part * tiles) + tile) * part_bytes));
        }
      } else {
        worker.add_chunks(0, chunks);
      }
      worker.finish(total);
    }
  });
}

void ReduceWork::finish_on_cpu(ReduceProblem whole, std::span<const std::byte> totals) const {
  whole.rank = 0;
  const host::ReduceSchedule schedule(whole, false, loops());
  host::ReduceWorker worker(schedule, loops(), code().kernel.function);
  worker.start(0);
  for (std::size_t next = 0; next < totals.size(); next += loops().facts.accumulator_bytes) {
    worker.add_saved(&totals[next]);
  }
  worker.finish(nullptr);
}

}  // namespace weft::detail
