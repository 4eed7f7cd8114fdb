// The arguments of a map kernel.
//
// A row is the innermost axis. It is cut into slots: as many whole vectors as fit, then one slot
// for each element left over. So a tail costs no loop, and a function runs once for each element.
// In a peeled row, the vectors start where output 0 is aligned, and elements are left at both ends.
// In a spread row, a vector takes one element from each equal stretch of the row.
#pragma once

#include "weft/device/math/divider.hpp"
#include "weft/device/numbers/dtype.hpp"
#include "weft/device/teams/dependence.hpp"

namespace weft::detail {

inline constexpr int max_rank = 16;
inline constexpr int max_operands = 32;
inline constexpr int max_selectors = 8;
/// A problem has a call's operands, the position operand, and the selectors.
inline constexpr int max_problem_operands = max_operands + 1 + max_selectors;
inline constexpr int max_argument_bytes = 4096;
/// CUDA 12.1 and later allow this many. Only a list's table uses more than `max_argument_bytes`.
inline constexpr int large_argument_bytes = 32764;
inline constexpr int widest_access = 16;
/// A GPU's memory moves whole sectors of this size.
inline constexpr int sector_bytes = 32;
inline constexpr int axis_alignment = 8;
/// This many random numbers come from one Philox block, if their positions are known to share it.
inline constexpr int index_group = 4;

/// Says how one operand's elements of a slot are reached.
enum class Access : u8 {
  vector,     ///< Adjacent, several in each access.
  strided,    ///< One access for each element.
  broadcast,  ///< One element in memory stands for them all.
  scalar,     ///< One value in the arguments stands for them all.
  index,      ///< The position operand: nothing is read, and its address is its value.
};

// An operand's flags have one bit for each dtype, one for each access, and two more below. The
// accesses have a fixed range, which the dtypes skip, so a new dtype changes no existing flag.
enum FlagLayout : u8 { first_access_bit = 20, access_bits = 5 };

/// The flags of some dtypes.
using DTypeSet = u32;

WEFT_INLINE constexpr u32 flag_of(DType dtype) {
  const int code = static_cast<int>(dtype);
  return 1U << (code < first_access_bit ? code : code + access_bits);
}

WEFT_INLINE constexpr u32 flag_of(Access access) {
  return 1U << (first_access_bit + static_cast<int>(access));
}

/// Marks vectors that are used once, and so are not worth caching.
inline constexpr u32 non_temporal_flag = 1U << 31;
/// Marks 4-bit elements that lie two in a byte. Only a map's kernel along rows takes those.
inline constexpr u32 packed_flag = 1U << 30;

template <class... Dtypes>
WEFT_INLINE constexpr DTypeSet set_of(Dtypes... dtypes) {
  return (0U | ... | flag_of(dtypes));
}

/// Returns the member with the lowest flag. Requires a set that is not empty.
WEFT_INLINE constexpr DType first_of(DTypeSet set) {
  int bit = 0;
  while (((set >> bit) & 1) == 0) {
    ++bit;
  }
  return static_cast<DType>(bit < first_access_bit ? bit : bit - access_bits);
}

#define WEFT_DTYPE_FLAG(name, ...) | flag_of(DType::name)
inline constexpr DTypeSet all_dtypes = 0U WEFT_DTYPES(WEFT_DTYPE_FLAG);
#undef WEFT_DTYPE_FLAG
inline constexpr DTypeSet fp8_dtypes =
    set_of(DType::e4m3fn, DType::e5m2, DType::e4m3fnuz, DType::e5m2fnuz);
inline constexpr DTypeSet packable_dtypes = set_of(DType::e2m1, DType::i4, DType::u4);
/// A prebuilt kernel has these only if its call names them, so they cost other programs nothing.
inline constexpr DTypeSet rare_dtypes = packable_dtypes | set_of(DType::e8m0);

struct MapHeader {
  u32 slots;
  u32 slots_per_block;
  u32 vectors_per_row;
  i32 rank;
  u32 row_elements;
  /// The bits of output 0's address that are zero where a vector starts. 0 if rows are not peeled.
  u32 peel_mask;
  /// The base-2 logarithm of the size of output 0's elements.
  u32 peel_shift;
  /// The distances in elements between a vector's lanes, and between the starts of two vectors.
  u32 lane_spacing;
  u32 slot_spacing;
  Dependence dependence;
};

struct OperandArgument {
  /// The address of a tensor's first element, or the bytes of a scalar.
  u64 payload[2];
  /// One bit is set for the dtype and one for the access, so that any test takes one instruction.
  u32 flags;
  /// Says which selectors guard or move this operand, as selection.hpp describes.
  u32 selection;
};

/// Locates one operand's elements of a slot.
struct Place {
  const OperandArgument& operand;
  u64 address;
  /// The bytes from one element to the next.
  i64 stride;
  /// Whether the slot is a whole vector, and not one element that is left over.
  bool whole;
};

/// Axis 0 is the row, whose extent counts slots. The rest follow from the outermost inwards, which
/// gives a fixed place to the one that needs no division. The outputs come first.
///
/// `Offset` is `u32` where every byte offset fits 32 signed bits, else `u64`. Both wrap, which is
/// how negative strides work. MapLaunches writes this layout for counts known only at run time.
template <class Offset, int Operands, int Rank>
struct MapArguments {
  struct alignas(axis_alignment) Axis {
    Offset byte_strides[Operands];
    Divider extent;
  };

  MapHeader header;
  OperandArgument operands[Operands];
  Axis axes[Rank];
};

WEFT_INLINE constexpr int axis_bytes(int operands, bool wide_offsets) {
  const int bytes = (operands * (wide_offsets ? 8 : 4)) + static_cast<int>(sizeof(Divider));
  return (bytes + axis_alignment - 1) / axis_alignment * axis_alignment;
}

/// Returns the most axes that fit in a kernel's arguments beside `other_bytes`.
WEFT_INLINE constexpr int rank_capacity(int operands, bool wide_offsets, int other_bytes) {
  const int fixed = static_cast<int>(sizeof(MapHeader) + (operands * sizeof(OperandArgument)));
  const int capacity =
      (max_argument_bytes - fixed - other_bytes) / axis_bytes(operands, wide_offsets);
  return capacity < max_rank ? capacity : max_rank;
}

}  // namespace weft::detail
