// Applies a call's selectors at one place: they decide which outputs are written there, and how far
// an index moves its operands. Selectors are operands that follow all the others.
#pragma once

#include "weft/device/operands/arguments.hpp"

namespace weft::detail {

/// A selector's flags are its element's size in bytes, and these bits. If the size is 0, nothing is
/// read and the address is the value, which then counts positions.
enum SelectorFlag : u8 {
  selector_bytes = 0x0f,
  is_signed_selector = 0x10,
  keeps_in_range = 0x20,    ///< Keeps values from 0 up to its second word of payload.
  keeps_nonzero = 0x40,     ///< Keeps any value but 0.
  keeps_above_next = 0x80,  ///< Keeps values above the next selector's value.
};

/// This bit of an output's `selection` means that it is written only where the selector keeps.
WEFT_INLINE constexpr u32 guarded_by(int selector) {
  return 1U << selector;
}
/// This bit means that the operand moves by the selector's value times the operand's `payload[1]`.
WEFT_INLINE constexpr u32 moved_by(int selector) {
  return 1U << (max_selectors + selector);
}

// NOLINTBEGIN(performance-no-int-to-ptr)
/// Returns the unsigned integer of so many bytes at an address. For 0 bytes, it is the address.
WEFT_INLINE u64 bits_at(u64 address, u32 bytes) {
  if (bytes > 2) {
    return bytes == 8 ? *reinterpret_cast<const u64*>(address)
                      : *reinterpret_cast<const u32*>(address);
  }
  if (bytes == 0) {
    return address;
  }
  return bytes == 2 ? *reinterpret_cast<const u16*>(address)
                    : *reinterpret_cast<const u8*>(address);
}
// NOLINTEND(performance-no-int-to-ptr)

/// Reading and deciding are separate steps, so that several places' loads can be in flight.
template <int Count>
class Selection {
 public:
  template <class Address>
  WEFT_INLINE void read(const OperandArgument* selectors, Address address_of) {
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      value_[i] = bits_at(address_of(i), selectors[i].flags & selector_bytes);
    }
  }

  WEFT_INLINE void decide(const OperandArgument* selectors) {
    rejected_ = 0;
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      const u32 flags = selectors[i].flags;
      const u32 top_bit = (8 * (flags & selector_bytes)) - 1;
      const bool is_negative = (flags & is_signed_selector) != 0 && (value_[i] >> top_bit) != 0;
      const u64 next = value_[i + 1 < Count ? i + 1 : i];
      if (((flags & keeps_nonzero) != 0 && value_[i] == 0) ||
          ((flags & keeps_in_range) != 0 &&
           (is_negative || value_[i] >= selectors[i].payload[1])) ||
          ((flags & keeps_above_next) != 0 && (is_negative || value_[i] <= next))) {
        rejected_ |= guarded_by(i);
      }
    }
  }

  WEFT_INLINE bool keeps(const OperandArgument& output) const {
    return (output.selection & rejected_) == 0;
  }

  WEFT_INLINE bool keeps_any(const OperandArgument* outputs, int count) const {
    bool any = false;
    WEFT_UNROLL
    for (int i = 0; i < count; ++i) {
      any = any || keeps(outputs[i]);
    }
    return any;
  }

  /// Returns the bytes by which an index moves `operand`.
  WEFT_INLINE u64 shift(const OperandArgument& operand) const {
    u64 index = 0;
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      index = (operand.selection & moved_by(i)) != 0 ? value_[i] : index;
    }
    return index * operand.payload[1];
  }

 private:
  u64 value_[Count];
  u32 rejected_;
};

/// Writes constants over the `selection` of the first `Values` operands, and then over the flags of
/// the selectors. In a compiled kernel, most of a Selection's work then folds away.
template <int Values, u32... Word, class Arguments>
WEFT_INLINE Arguments with_known_selection(Arguments arguments) {
  int operand = 0;
  (((operand < Values ? arguments.operands[operand].selection : arguments.operands[operand].flags) =
        Word,
    ++operand),
   ...);
  return arguments;
}

/// Code that uses a Selection is behind `if constexpr`, so with no selectors it can be empty.
template <>
class Selection<0> {};

}  // namespace weft::detail
