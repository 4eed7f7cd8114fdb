#include "core/map_launches.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace weft::detail {
namespace {

using Sample = MapArguments<3, 2>;
static_assert(offsetof(Sample, operands) == sizeof(MapHeader));
static_assert(offsetof(Sample, axes) == sizeof(MapHeader) + (3 * sizeof(OperandArgument)));
static_assert(sizeof(Sample::Axis) == sizeof(AxisHeader) + (3 * sizeof(i64)));

i64 divide_up(i64 value, i64 divisor) {
  return value <= divisor ? 1 : ((value - 1) / divisor) + 1;
}

template <class T>
void append(std::byte*& cursor, const T& value) {
  std::memcpy(cursor, &value, sizeof(T));
  cursor += sizeof(T);
}

}  // namespace

MapLaunches::MapLaunches(const MapProblem& problem, const MapPlan& plan)
    : problem_(problem), plan_(plan), count_(problem.count == 0 ? 0 : 1) {
  const bool fits = problem.count <= max_launch_elements;
  i64 room = max_launch_elements;
  for (int axis = 0; axis < problem.rank && count_ != 0; ++axis) {
    tile_[axis] = axis < plan.kernel_rank ? std::min(problem.extents[axis], room) : 1;
    room = fits ? room : room / tile_[axis];
    count_ *= divide_up(problem.extents[axis], tile_[axis]);
  }
}

void MapLaunches::write(i64 index, MapLaunch& launch) const {
  std::array<i64, max_rank> starts{};
  for (int axis = 0; index != 0; ++axis) {
    const i64 tiles = divide_up(problem_.extents[axis], tile_[axis]);
    starts[axis] = index % tiles * tile_[axis];
    index /= tiles;
  }

  std::byte* cursor = launch.arguments.data() + sizeof(MapHeader);
  for (int i = 0; i < problem_.operands.size(); ++i) {
    const MapOperand& operand = problem_.operands[i];
    OperandArgument argument{{operand.payload[0], operand.payload[1]}, operand.dtype, plan_.operands[i].access};
    for (int axis = 0; axis < problem_.rank; ++axis) {
      argument.payload[0] += starts[axis] * operand.strides[axis];
    }
    append(cursor, argument);
  }

  MapHeader header{1, static_cast<u32>(plan_.block_threads * plan_.slots_per_thread), 0,
                   std::min(problem_.rank, plan_.kernel_rank)};
  for (int axis = 0; axis < header.rank; ++axis) {
    auto extent = static_cast<u32>(std::min(tile_[axis], problem_.extents[axis] - starts[axis]));
    if (axis == 0) {
      header.vectors_per_row = extent / plan_.vector;
      extent = header.vectors_per_row + (extent % plan_.vector);
    }
    header.slots *= extent;
    append(cursor, AxisHeader{Divider::by(extent)});
    for (const MapOperand& operand : problem_.operands) {
      append(cursor, operand.strides[axis]);
    }
  }
  std::memcpy(launch.arguments.data(), &header, sizeof(header));
  launch.grid = {((header.slots - 1) / header.slots_per_block) + 1, static_cast<u32>(plan_.block_threads)};
}

}  // namespace weft::detail
