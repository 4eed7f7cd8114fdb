#include "kernels/cpu/panels.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "backends/host/aligned_bytes.hpp"
#include "core/support/integers.hpp"

namespace weft::detail::host {
namespace {

/// The size of a panel's buffers, which leaves room for two threads in a cache of 1 MiB.
constexpr i64 panel_bytes = 256 << 10;
/// A smaller or narrower plane is quicker in square blocks, which cost less to set up.
constexpr i64 fewest_plane_elements = 1 << 14;
constexpr i64 fewest_columns = 16;
/// A panel's sides are multiples of this, so that they are whole cache lines of any dtype.
constexpr i64 side_step = cache_line_bytes;

bool is_transposed(const ProblemOperand& operand) {
  return operand.is_tensor() && operand.strides[1] != 0 &&
         std::abs(operand.strides[1]) < std::abs(operand.strides[0]);
}

/// Returns the length of equal parts of `extent` that are about `wanted` long.
i64 even_side(i64 extent, i64 wanted) {
  const i64 parts = divide_up(extent, std::max(wanted, side_step));
  return std::min(extent, round_up(divide_up(extent, parts), side_step));
}

/// Returns the bytes from one row of a buffer to the next. At a large power of two, a column would
/// fall into a few sets of the cache. Shorter rows stay adjacent, so that one loop takes several.
i64 pitch_of(i64 row_bytes) {
  return row_bytes + (row_bytes % 1024 == 0 ? cache_line_bytes : 0);
}

}  // namespace

bool Panels::suit(const Problem& problem) {
  return problem.extents[0] >= fewest_columns &&
         problem.extents[0] * problem.extents[1] >= fewest_plane_elements &&
         !problem.has_packed_operand();
}

Panels::Panels(const Problem& problem, i64 threads) : problem_(problem) {
  i64 element_bytes = 0;
  for (int i = 0; i < problem.values(); ++i) {
    if (is_transposed(problem.operands[i])) {
      buffered_ |= u64{1} << i;
      element_bytes += size_of(problem.operands[i].dtype);
    }
  }
  const i64 elements = std::min(panel_bytes / element_bytes, problem.count / threads);
  // A panel is about square, unless one of the axes is too short for that.
  const i64 side = power_of_two_below(static_cast<i64>(std::sqrt(elements)));
  full_.columns = even_side(problem.extents[0], elements / std::min(problem.extents[1], side));
  full_.rows = even_side(problem.extents[1], elements / full_.columns);
  count_ = divide_up(problem.extents[0], full_.columns) *
           divide_up(problem.extents[1], full_.rows) *
           (problem.count / problem.extents[0] / problem.extents[1]);
}

void Panels::locate(i64 index, Problem& panel) const {
  for (int i = 0; i < problem_.values(); ++i) {
    panel.operands[i] = problem_.operands[i];
  }
  for (int axis = 0; axis < problem_.rank; ++axis) {
    const i64 step = axis == 0 ? full_.columns : (axis == 1 ? full_.rows : 1);
    const i64 steps = divide_up(problem_.extents[axis], step);
    const i64 start = index % steps * step;
    index /= steps;
    panel.extents[axis] = std::min(step, problem_.extents[axis] - start);
    for (ProblemOperand& operand : panel.operands) {
      operand.payload[0] += start * operand.strides[axis];
    }
  }
  panel.count = panel.extents[0] * panel.extents[1];
}

void Panels::run(i64 first, i64 end, const std::function<void(const Problem&)>& map) const {
  struct Buffer {
    int operand;
    int size;
    i64 offset;
    BlockStrides strides;
    /// Where the panel lies in memory.
    std::byte* home;
  };
  InlineVector<Buffer, max_operands + 1> buffers;
  i64 bytes = 0;
  for (int i = 0; i < problem_.values(); ++i) {
    if (is_buffered(i)) {
      const int size = size_of(problem_.operands[i].dtype);
      const i64 pitch = pitch_of(full_.columns * size);
      buffers.push_back(Buffer{i, size, bytes, {size, pitch}, nullptr});
      bytes += round_up(pitch * full_.rows, cache_line_bytes);
    }
  }
  const AlignedBytes memory(bytes);

  Problem panel = problem_;
  panel.rank = 2;
  for (i64 index = first; index < end; ++index) {
    locate(index, panel);
    const Block block{panel.extents[0], panel.extents[1]};
    for (Buffer& buffer : buffers) {
      ProblemOperand& operand = panel.operands[buffer.operand];
      buffer.home = pointer_to(operand.address());
      if (operand.use == Use::input) {
        turn(memory.data() + buffer.offset, buffer.strides, buffer.home,
             {operand.strides[0], operand.strides[1]}, block, buffer.size);
      }
      operand.payload[0] = reinterpret_cast<u64>(memory.data() + buffer.offset);
      operand.strides[0] = buffer.strides.column;
      operand.strides[1] = buffer.strides.row;
    }
    map(panel);
    for (const Buffer& buffer : buffers) {
      if (const ProblemOperand& operand = problem_.operands[buffer.operand];
          operand.use == Use::output) {
        turn_back(buffer.home, {operand.strides[0], operand.strides[1]},
                  memory.data() + buffer.offset, buffer.strides, block, buffer.size);
      }
    }
  }
}

}  // namespace weft::detail::host
