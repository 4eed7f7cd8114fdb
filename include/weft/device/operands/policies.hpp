// A policy says what a kernel's code knows of an operand. A compiled kernel knows everything. A
// prebuilt one knows the possible dtypes, and branches on the rest, the same way in every thread.
#pragma once

#include "weft/device/operands/arguments.hpp"

namespace weft::detail {

WEFT_INLINE constexpr bool contains(DTypeSet set, DType dtype) {
  return (set & set_of(dtype)) != 0;
}

inline constexpr DTypeSet complex_dtypes = set_of(DType::c32, DType::c64, DType::c128);

/// Returns the first half of the members of `set`.
WEFT_INLINE constexpr DTypeSet lower_half(DTypeSet set) {
  DTypeSet upper = set;
  for (DTypeSet pairs = set; (pairs & (pairs - 1)) != 0; pairs &= pairs - 1) {
    pairs &= pairs - 1;
    upper &= upper - 1;
  }
  return set & ~upper;
}

/// Returns the members of `set` that have the size and alignment of `model`.
WEFT_INLINE constexpr DTypeSet laid_out_like(DTypeSet set, DType model) {
  DTypeSet alike = 0;
  for (DTypeSet rest = set; rest != 0; rest &= rest - 1) {
    const DType dtype = first_of(rest);
    if (size_of(dtype) == size_of(model) && alignment_of(dtype) == alignment_of(model)) {
      alike |= set_of(dtype);
    }
  }
  return alike;
}

WEFT_INLINE constexpr int widest_element(DTypeSet set) {
  int widest = 1;
  for (DTypeSet rest = set; rest != 0; rest &= rest - 1) {
    const DType dtype = first_of(rest);
    widest = size_of(dtype) > widest ? size_of(dtype) : widest;
  }
  return widest;
}

WEFT_INLINE constexpr int least_alignment(DTypeSet set) {
  int least = widest_access;
  for (DTypeSet rest = set; rest != 0; rest &= rest - 1) {
    const DType dtype = first_of(rest);
    least = alignment_of(dtype) < least ? alignment_of(dtype) : least;
  }
  return least;
}

/// `AccessBytes` is the width of each access: the alignment that the plan found.
template <DType Dtype, Access How, int AccessBytes, bool NonTemporal = false, bool Packed = false>
struct FixedOperand {
  static constexpr DTypeSet dtypes = set_of(Dtype);
  static constexpr bool is_fixed = true;
  static constexpr bool is_index = How == Access::index;
  static constexpr bool shares_conversions = false;
  static constexpr u32 accesses = flag_of(How) | (Packed ? packed_flag : 0);

  static constexpr int vector_step = AccessBytes;
  /// The bytes that every element is known to be aligned to, beyond its type's alignment.
  static constexpr int element_step = AccessBytes;

  static WEFT_INLINE u32 flags(const OperandArgument& /*operand*/) {
    return dtypes | accesses | (NonTemporal ? non_temporal_flag : 0);
  }
};

/// With `Shared`, all operands call one function to convert, which keeps the code small. `Accesses`
/// has the flags of the accesses that the operand may have, and `packed_flag` if it may be packed.
template <DTypeSet Dtypes, bool Shared, u32 Accesses>
struct RuntimeOperand {
  static constexpr DTypeSet dtypes = Dtypes;
  static constexpr bool is_fixed = false;
  static constexpr bool is_index = false;
  static constexpr bool shares_conversions = Shared;
  static constexpr u32 accesses = Accesses;

  static constexpr int vector_step = widest_access;
  static constexpr int element_step = 1;

  static WEFT_INLINE u32 flags(const OperandArgument& operand) { return operand.flags; }
};

inline constexpr u32 unstrided_accesses =
    flag_of(Access::vector) | flag_of(Access::broadcast) | flag_of(Access::scalar);
inline constexpr u32 row_accesses = unstrided_accesses | flag_of(Access::strided);
/// In shared memory a broadcast or a scalar is a stride of 0, which saves a branch.
inline constexpr u32 staged_accesses = flag_of(Access::vector) | flag_of(Access::strided);

using IndexOperand = FixedOperand<DType::i64, Access::index, 8>;

/// A thread takes up to `Unroll` slots of `Vector` elements. locate() uses the other members.
template <int Vector, int Unroll, int Rank, bool FixedRank, class OffsetType, bool MayPeel,
          int Selectors = 0>
struct MapShape {
  static constexpr int selectors = Selectors;
  static constexpr bool may_peel = MayPeel;
  /// A compiled kernel has accesses of every width, so it never needs to spread a row.
  static constexpr bool may_spread = MayPeel && !FixedRank;
  static constexpr int vector = Vector;
  static constexpr int unroll = Unroll;
  static constexpr int rank = Rank;
  static constexpr bool fixed_rank = FixedRank;
  using Offset = OffsetType;
};

}  // namespace weft::detail
