// What the host hands to a map kernel.
//
// A row is the innermost axis. It is cut into slots: as many whole vectors as fit, then one slot
// for each element left over. So a tail costs no loop, and a function runs once for each element.
#pragma once

#include "weft/device/divider.hpp"
#include "weft/device/dtype.hpp"

namespace weft::detail {

inline constexpr int max_rank = 16;
inline constexpr int max_operands = 32;
inline constexpr int max_argument_bytes = 4096;
inline constexpr int widest_access = 16;

/// How a slot's elements of one operand are reached.
enum class Access : u8 {
  vector,     ///< Adjacent, several in each access.
  strided,    ///< One access for each element.
  broadcast,  ///< One element in memory stands for them all.
  scalar,     ///< One value in the arguments stands for them all.
  index,      ///< Nothing is read: the address itself counts the elements.
};

struct MapHeader {
  u32 slots;
  u32 slots_per_block;
  u32 vectors_per_row;
  i32 rank;
};

struct OperandArgument {
  /// The first element's address, or a scalar's bytes.
  u64 payload[2];
  DType dtype;
  Access access;
};

struct alignas(8) AxisHeader {
  /// By the extent, which for a row counts slots.
  Divider divider;
};

/// The outputs come first. MapLaunches writes this layout for counts known only at run time.
template <int Operands, int Rank>
struct MapArguments {
  struct Axis {
    AxisHeader header;
    i64 byte_strides[Operands];
  };

  MapHeader header;
  OperandArgument operands[Operands];
  Axis axes[Rank];
};

/// The most axes that fit in a kernel's arguments beside `other_bytes`.
WEFT_INLINE constexpr int rank_capacity(int operands, int other_bytes) {
  const int fixed = static_cast<int>(sizeof(MapHeader) + (operands * sizeof(OperandArgument)));
  const int per_axis = static_cast<int>(sizeof(AxisHeader) + (operands * sizeof(i64)));
  const int capacity = (max_argument_bytes - fixed - other_bytes) / per_axis;
  return capacity < max_rank ? capacity : max_rank;
}

}  // namespace weft::detail
