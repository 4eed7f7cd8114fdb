#include "benchmarks/sweeps/layouts/sectors.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace bench {
namespace {

/// The elements of an operand's innermost axes. For each offset within a sector at which they
/// could start, it counts the sectors that they touch and those that they fill.
struct Block {
  explicit Block(std::int64_t dense_bytes) : bytes(dense_bytes) {
    for (int start = 0; start < sector_bytes; ++start) {
      touched[start] = ((start + bytes - 1) / sector_bytes) + 1;
      whole[start] =
          std::max<std::int64_t>(((start + bytes) / sector_bytes) - (start > 0 ? 1 : 0), 0);
    }
  }

  /// Returns `extent` copies of this block, `stride` bytes apart. Their offsets within a sector
  /// repeat, so at most `sector_bytes` of the copies need to be visited.
  Block repeated(std::int64_t extent, std::int64_t stride) const {
    Block outer = *this;
    outer.bytes += (extent - 1) * stride;
    for (int start = 0; start < sector_bytes; ++start) {
      outer.touched[start] = outer.whole[start] = 0;
      for (std::int64_t step = 0; step < std::min<std::int64_t>(extent, sector_bytes); ++step) {
        const auto times_below = [&](std::int64_t end) {
          return (end - step + sector_bytes - 1) / sector_bytes;
        };
        const std::int64_t place = (start + (step * stride)) % sector_bytes;
        const bool meets_next =
            (place + bytes - 1) / sector_bytes == (place + stride) / sector_bytes;
        outer.touched[start] +=
            (times_below(extent) * touched[place]) - (meets_next ? times_below(extent - 1) : 0);
        outer.whole[start] += times_below(extent) * whole[place];
      }
    }
    return outer;
  }

  std::int64_t bytes;
  std::array<std::int64_t, sector_bytes> touched{};
  std::array<std::int64_t, sector_bytes> whole{};
};

}  // namespace

Sectors count_sectors(const weft::Dims& shape, const OperandLayout& operand) {
  const int size = weft::size_of(operand.dtype);
  Block block(size);
  bool is_dense = true;
  std::int64_t lowest = operand.first;
  for (const int axis : memory_order(operand)) {
    const std::int64_t stride = std::abs(operand.strides[axis]) * size;
    lowest += std::min<std::int64_t>(operand.strides[axis], 0) * (shape[axis] - 1);
    is_dense = is_dense && stride == block.bytes;
    block = is_dense ? Block(stride * shape[axis]) : block.repeated(shape[axis], stride);
  }
  const std::int64_t start = lowest * size % sector_bytes;
  return {block.touched[start], block.touched[start] - block.whole[start]};
}

}  // namespace bench
