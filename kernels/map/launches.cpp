#include "kernels/map/launches.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "core/support/integers.hpp"

namespace weft::detail {
namespace {

using Sample = MapArguments<u32, 4, 2>;
static_assert(offsetof(Sample, operands) == sizeof(MapHeader));
static_assert(offsetof(Sample, axes) == sizeof(MapHeader) + (4 * sizeof(OperandArgument)));
static_assert(sizeof(Sample::Axis) == axis_bytes(4, false));

constexpr i64 narrow_reach = std::numeric_limits<i32>::max();

}  // namespace

MapLaunches::MapLaunches(const Problem& problem, const MapPlan& plan)
    : problem_(problem), plan_(plan), piece_(problem.extents), count_(problem.count == 0 ? 0 : 1) {
  if (plan.tiles) {
    return;
  }
  if (!plan.wide_offsets && !problem.fits_narrow_offsets) {
    cut_for_narrow_offsets();
  }
  i64 room = std::min(max_launch_elements, plan.forced->launch_room);
  const bool fits = problem.count <= room;
  for (int axis = 0; axis < problem.rank && count_ != 0; ++axis) {
    piece_[axis] = axis < plan.kernel_rank ? std::min(piece_[axis], room) : 1;
    room = fits ? room : room / piece_[axis];
    count_ *= divide_up(problem.extents[axis], piece_[axis]);
  }
}

/// Gives each axis an equal share of the reach. A power of two keeps each piece of a row aligned.
void MapLaunches::cut_for_narrow_offsets() {
  for (int axis = 0; axis < problem_.rank; ++axis) {
    for (const ProblemOperand& operand : problem_.operands) {
      const i64 most =
          1 + (narrow_reach / problem_.rank / std::max<i64>(std::abs(operand.strides[axis]), 1));
      if (most < piece_[axis]) {
        piece_[axis] = static_cast<i64>(std::bit_floor(static_cast<u64>(most)));
      }
    }
  }
}

void MapLaunches::write_axis(std::byte* place, int axis, u32 extent) const {
  for (int i = 0; i < kernel_operands(); ++i) {
    const i64 stride = axis < problem_.rank && i < problem_.operands.size()
                           ? problem_.operands[i].strides[axis]
                           : 0;
    if (plan_.wide_offsets) {
      append_argument(place, stride);
    } else {
      append_argument(place, static_cast<u32>(stride));
    }
  }
  append_argument(place, Divider::by(extent));
}

void MapLaunches::write(i64 index, KernelLaunch& launch) const {
  launch.grid = {0, static_cast<u32>(plan_.block_threads), 0, plan_.dependent_launch};
  if (plan_.tiles) {
    write_tile_launch(problem_, *plan_.tiles, launch);
  } else {
    write_piece(index, launch);
  }
}

void MapLaunches::write_piece(i64 index, KernelLaunch& launch) const {
  std::array<i64, max_rank> starts{};
  for (int axis = 0; index != 0; ++axis) {
    const i64 pieces = divide_up(problem_.extents[axis], piece_[axis]);
    starts[axis] = index % pieces * piece_[axis];
    index /= pieces;
  }

  std::byte* cursor = launch.arguments.data() + sizeof(MapHeader);
  for (int i = 0; i < problem_.operands.size(); ++i) {
    const ProblemOperand& operand = problem_.operands[i];
    OperandArgument argument =
        argument_of(operand, i < problem_.values() ? plan_.operands[i] : OperandPlan{});
    for (int axis = 0; axis < problem_.rank; ++axis) {
      argument.payload[0] += starts[axis] * operand.strides[axis];
    }
    append_argument(cursor, argument);
  }
  for (int i = problem_.operands.size(); i < kernel_operands(); ++i) {
    append_argument(cursor, OperandArgument{});
  }

  MapHeader header{};
  header.slots = 1;
  header.slots_per_block = static_cast<u32>(plan_.block_threads * plan_.slots_per_thread);
  // Source text has a fixed rank. A prepared call with fewer axes fills it with extents of 1.
  header.rank =
      plan_.prebuilt == nullptr ? plan_.kernel_rank : std::min(problem_.rank, plan_.kernel_rank);
  if (plan_.cut.peels) {
    header.peel_mask = peeled_alignment(problem_, plan_.cut.vector) - 1;
    header.peel_shift =
        std::countr_zero(static_cast<unsigned>(size_of(problem_.operands[0].dtype)));
  }
  for (int axis = 0; axis < header.rank; ++axis) {
    auto extent = static_cast<u32>(
        axis < problem_.rank ? std::min(piece_[axis], problem_.extents[axis] - starts[axis]) : 1);
    if (axis == 0) {
      header.row_elements = extent;
      header.vectors_per_row = plan_.cut.singles ? 0 : extent / plan_.cut.vector;
      header.lane_spacing = plan_.cut.spreads ? header.vectors_per_row : 1;
      header.slot_spacing = plan_.cut.spreads ? 1 : plan_.cut.vector;
      extent = static_cast<u32>(slots_in_row(problem_, plan_.cut, extent));
    }
    header.slots *= extent;
    const std::ptrdiff_t place = axis == 0 ? 0 : header.rank - axis;
    write_axis(cursor + (place * axis_bytes(kernel_operands(), plan_.wide_offsets)), axis, extent);
  }
  launch.used_bytes =
      cursor - launch.arguments.data() +
      (std::ptrdiff_t{header.rank} * axis_bytes(kernel_operands(), plan_.wide_offsets));
  launch.grid.blocks = divide_up(header.slots, header.slots_per_block);
  header.dependence = dependence_of(launch.grid.dependent, launch.grid.blocks);
  std::memcpy(launch.arguments.data(), &header, sizeof(header));
}

}  // namespace weft::detail
