// Lays out each operand's elements of a tile in shared memory. tile_arguments.hpp has the terms.
#pragma once

#include <array>

#include "core/axis_order.hpp"
#include "core/support/integers.hpp"
#include "weft/device/map/tile_arguments.hpp"

namespace weft::detail {

/// A tile's extent along each of the problem's axes.
using TileExtents = std::array<i64, max_rank>;

/// Tensors that one copy serves: views with the same strides and nearby addresses, such as the even
/// and odd elements of a buffer, or the two neighbours in a stencil's row.
struct CopyGroup {
  /// The operand from whose address the others' are counted.
  int leader;
  /// The range of bytes that the members cover at one position. Outputs leave no hole in it.
  i64 low;
  i64 high;
  /// The axes along which the group moves in memory, the shortest stride first.
  AxisList axes;
};

struct CopyGroups {
  explicit CopyGroups(const Problem& problem);

  InlineVector<CopyGroup, max_tile_operands> groups;
  /// The group of each operand, or -1 for one that is not a tensor.
  std::array<int, max_tile_operands> group_of;
};

/// An asynchronous copy is slower where a sector lands across two of shared memory's, but keeping
/// them whole takes more room.
enum class Padding : u8 { least, whole_sectors };

/// The layout of one group's elements of a tile.
struct Staging {
  Staging(const Problem& problem, const CopyGroup& group, const TileExtents& tile, Padding padding);

  /// How many of the group's axes a run covers. The tile may cut only the last of them.
  int run_axes = 0;
  /// A run's offset and size, in a full tile and in the last tile along that axis.
  std::array<i64, 2> run_start;
  std::array<i64, 2> run_bytes;
  /// The bytes of a piece, and whether runs start or end within one.
  int unit = widest_access;
  bool has_edges = false;

  /// The layout in shared memory. The `low_bits` of the global address are added to `origin`.
  Strides strides{};
  i64 origin = 0;
  int low_bits = 0;
  i64 bytes = 0;

 private:
  void find_run(const Problem& problem, const CopyGroup& group, const TileExtents& tile);
  void choose_unit(const Problem& problem, const CopyGroup& group, const TileExtents& tile);
  void place_runs(const Problem& problem, const CopyGroup& group, const TileExtents& tile,
                  Padding padding);
};

/// Places all the groups side by side. To save shared memory, an output reuses the place of an
/// input that has the same layout, which is safe because a slot is read before it is written.
struct Stagings {
  Stagings(const Problem& problem, const CopyGroups& copies, const TileExtents& tile,
           Padding padding);

  InlineVector<Staging, max_tile_operands> of_group;
  i64 bytes = 0;
};

inline i64 tiles_along(const Problem& problem, const TileExtents& tile, int axis) {
  return divide_up(problem.extents[axis], tile[axis]);
}

inline i64 last_extent(const Problem& problem, const TileExtents& tile, int axis) {
  return ((problem.extents[axis] - 1) % tile[axis]) + 1;
}

/// Returns the tile within `max_bytes` of shared memory whose operands are in the fewest, longest
/// stretches of memory, or nothing if the kernel's limits on rank and reach leave no useful tile.
std::optional<TileExtents> choose_tile(const Problem& problem, const CopyGroups& copies,
                                       i64 max_bytes);

/// Returns the axes that have several tiles, in the order in which blocks take them.
AxisList order_grid(const Problem& problem, const CopyGroups& copies, const TileExtents& tile);

}  // namespace weft::detail
