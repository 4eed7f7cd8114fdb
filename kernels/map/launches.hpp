// Cuts a GPU map into launches and writes each one's arguments. One launch is the rule. More are
// needed past 2^31 elements, since coordinates are 32-bit, past the reach of the kernel's offsets,
// and past the axes that fit in 4,096 bytes.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "kernels/common/arguments.hpp"
#include "kernels/map/plan.hpp"

namespace weft::detail {

class MapLaunches {
 public:
  MapLaunches(const Problem& problem, const MapPlan& plan);

  i64 count() const { return count_; }
  void write(i64 index, KernelLaunch& launch) const;

 private:
  int kernel_operands() const { return problem_.values() + plan_.selectors; }
  void cut_for_narrow_offsets();
  void write_piece(i64 index, KernelLaunch& launch) const;
  void write_axis(std::byte* place, int axis, u32 extent) const;

  const Problem& problem_;
  const MapPlan& plan_;
  /// The extent of one launch along each axis.
  std::array<i64, max_rank> piece_;
  i64 count_;
};

/// Writes the one launch of a map that is planned in tiles. The grid has its threads already.
void write_tile_launch(const Problem& problem, const TilePlan& tiles, KernelLaunch& launch);

}  // namespace weft::detail
