#include "core/map_launches.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <limits>

namespace weft::detail {
namespace {

using Sample = MapArguments<u32, 4, 2>;
static_assert(offsetof(Sample, operands) == sizeof(MapHeader));
static_assert(offsetof(Sample, axes) == sizeof(MapHeader) + (4 * sizeof(OperandArgument)));
static_assert(sizeof(Sample::Axis) == axis_bytes(4, false));

constexpr i64 narrow_reach = std::numeric_limits<i32>::max();

i64 divide_up(i64 value, i64 divisor) {
  return value <= divisor ? 1 : ((value - 1) / divisor) + 1;
}

template <class T>
void append(std::byte*& cursor, const T& value) {
  std::memcpy(cursor, &value, sizeof(T));
  cursor += sizeof(T);
}

}  // namespace

bool fits_narrow_offsets(const MapProblem& problem) {
  return std::all_of(problem.operands.begin(), problem.operands.end(),
                     [&](const MapOperand& operand) {
                       const OffsetRange range = offset_range(problem, operand);
                       return -range.lowest <= narrow_reach && range.highest <= narrow_reach;
                     });
}

MapLaunches::MapLaunches(const MapProblem& problem, const MapPlan& plan)
    : problem_(problem), plan_(plan), tile_(problem.extents), count_(problem.count == 0 ? 0 : 1) {
  if (!plan.wide_offsets && !fits_narrow_offsets(problem)) {
    cut_for_narrow_offsets();
  }
  const bool fits = problem.count <= max_launch_elements;
  i64 room = max_launch_elements;
  for (int axis = 0; axis < problem.rank && count_ != 0; ++axis) {
    tile_[axis] = axis < plan.kernel_rank ? std::min(tile_[axis], room) : 1;
    room = fits ? room : room / tile_[axis];
    count_ *= divide_up(problem.extents[axis], tile_[axis]);
  }
}

/// Gives each axis an equal share of the reach. A power of two keeps each piece of a row aligned.
void MapLaunches::cut_for_narrow_offsets() {
  for (int axis = 0; axis < problem_.rank; ++axis) {
    for (const MapOperand& operand : problem_.operands) {
      const i64 most =
          1 + (narrow_reach / problem_.rank / std::max<i64>(std::abs(operand.strides[axis]), 1));
      if (most < tile_[axis]) {
        tile_[axis] = static_cast<i64>(std::bit_floor(static_cast<u64>(most)));
      }
    }
  }
}

void MapLaunches::write_axis(std::byte* place, int axis, u32 extent) const {
  for (const MapOperand& operand : problem_.operands) {
    if (plan_.wide_offsets) {
      append(place, operand.strides[axis]);
    } else {
      append(place, static_cast<u32>(operand.strides[axis]));
    }
  }
  append(place, Divider::by(extent));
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
    OperandArgument argument{{operand.payload[0], operand.payload[1]},
                             set_of(operand.dtype) | flag_of(plan_.operands[i].access) |
                                 (plan_.operands[i].non_temporal ? non_temporal_flag : 0)};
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
    const std::ptrdiff_t place = axis == 0 ? 0 : header.rank - axis;
    write_axis(cursor + (place * axis_bytes(problem_.operands.size(), plan_.wide_offsets)), axis,
               extent);
  }
  std::memcpy(launch.arguments.data(), &header, sizeof(header));
  launch.grid = {((header.slots - 1) / header.slots_per_block) + 1,
                 static_cast<u32>(plan_.block_threads)};
}

}  // namespace weft::detail
