// What the generated source of a GPU's row kernel calls, beside the accesses and the reducers.
#pragma once

#include "weft/device/operands/selection.hpp"
#include "weft/device/reduce/arguments.hpp"
#include "weft/device/teams/team.hpp"

namespace weft::detail {

/// Returns the bytes from the start of a row of several axes to its `element`, in one operand.
template <bool MayHaveManyAxes, class Arguments>
WEFT_DEVICE u64 offset_in_row(const Arguments& arguments, int operand, u32 element) {
  const auto stride = [&](int axis) {
    return static_cast<u64>(arguments.axes[axis].byte_strides[operand]);
  };
  // The first axis is taken outside any loop, so that all operands share its division.
  u64 offset = arguments.axes[0].extent.split(element) * stride(0);
  if constexpr (MayHaveManyAxes) {
    if (const int last = arguments.header.reduced_rank - 1; last > 1) {
      WEFT_NO_UNROLL
      for (int axis = 1; axis < last; ++axis) {
        offset += arguments.axes[axis].extent.split(element) * stride(axis);
      }
      return offset + (element * stride(last));
    }
  }
  return offset + (element * stride(1));
}

/// One thread's place in shared memory for a chunk of an input's vectors. A vector moves in
/// `Pieces` of `Bytes`, and each of those lies beside the same piece of the next thread.
template <int Pieces, int Bytes, int Threads, int SlotBytes>
class StagedVectors {
 public:
  WEFT_DEVICE StagedVectors(u32 offset, u32 first_slot)
      : start_(shared_memory() + offset + (thread_index() * Bytes) + (first_slot * SlotBytes)) {}

  /// Starts to copy the vector at `address(slot)`. Where a copy would wait for its load, slot 0
  /// issues the loads of all `Slots` that the thread `has`, and then stores them.
  template <int Slots, class Has, class Address>
  WEFT_DEVICE void fill(int slot, [[maybe_unused]] Has has, Address address) const {
    if constexpr (has_asynchronous_copies) {
      WEFT_UNROLL
      for (int piece = 0; piece < Pieces; ++piece) {
        start_copy<Bytes>(place(slot) + (piece * piece_stride), address(slot) + (piece * Bytes));
      }
    } else if (slot == 0) {
      Words<Pieces * Bytes> loaded[Slots];
      WEFT_UNROLL
      for (int each = 0; each < Slots; ++each) {
        if (has(each)) {
          load_elements<GlobalMemory, Pieces, Bytes, Bytes>(address(each), Bytes,
                                                            loaded[each].word);
        }
      }
      WEFT_UNROLL
      for (int each = 0; each < Slots; ++each) {
        if (has(each)) {
          store_elements<SharedMemory, Pieces, Bytes, Bytes>(place(each), piece_stride,
                                                             loaded[each].word);
        }
      }
    }
  }

  WEFT_DEVICE void load(int slot, u32* words) const {
    WEFT_UNROLL
    for (int piece = 0; piece < Pieces; ++piece) {
      load_shared<Bytes>(place(slot) + (piece * piece_stride), words + (piece * Bytes / 4));
    }
    end_loads();
  }

 private:
  static constexpr int piece_stride = Threads * Bytes;

  WEFT_DEVICE u32 place(int slot) const { return start_ + (slot * SlotBytes); }

  u32 start_;
};

}  // namespace weft::detail
