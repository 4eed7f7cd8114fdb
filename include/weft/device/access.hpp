// Moves one operand's share of a slot between memory and registers. Fetching and converting are
// separate steps: a conversion waits for its load, and would hold back the next operand's.
#pragma once

#include "weft/device/operand_policies.hpp"
#include "weft/device/words.hpp"

namespace weft::detail {

/// Calls `visit` with the type of `dtype`, which is in `Set`.
template <DTypeSet Set, class Visitor>
WEFT_DEVICE void with_type(DType dtype, Visitor visit) {
  constexpr DType first = first_of(Set);
  constexpr DTypeSet rest = Set & ~set_of(first);
  if (rest == 0 || dtype == first) {
    visit(Identity<TypeOf<first>>{});
  } else if constexpr (rest != 0) {
    with_type<rest>(dtype, visit);
  }
}

/// Calls `visit` with some type of the size and alignment of `dtype`, which is in `Set`.
template <DTypeSet Set, class Visitor>
WEFT_DEVICE void with_layout(DType dtype, Visitor visit) {
  constexpr DType first = first_of(Set);
  constexpr DTypeSet alike = laid_out_like(Set, first);
  if (alike == Set || contains(alike, dtype)) {
    visit(Identity<TypeOf<first>>{});
  } else if constexpr (alike != Set) {
    with_layout<Set & ~alike>(dtype, visit);
  }
}

template <DTypeSet Set, class T, int Count, class Raw>
WEFT_DEVICE Lanes<T, Count> decode_any(DType dtype, const Raw& raw) {
  Lanes<T, Count> values;
  with_type<Set>(dtype, [&](auto type) { decode<typename decltype(type)::Type>(raw.word, values); });
  return values;
}

template <DTypeSet Set, class Raw, class T, int Count>
WEFT_DEVICE Raw encode_any(DType dtype, const Lanes<T, Count>& values) {
  Raw raw{};
  with_type<Set>(dtype, [&](auto type) { encode<typename decltype(type)::Type>(values, raw.word); });
  return raw;
}

template <DTypeSet Set, class T, int Count, class Raw>
WEFT_OUTLINED Lanes<T, Count> shared_decode(DType dtype, Raw raw) {
  return decode_any<Set, T, Count>(dtype, raw);
}

template <DTypeSet Set, class Raw, class T, int Count>
WEFT_OUTLINED Raw shared_encode(DType dtype, Lanes<T, Count> values) {
  return encode_any<Set, Raw>(dtype, values);
}

/// The accesses to an operand that is described by `Policy`, in slots of `Vector` elements.
template <class Policy, int Vector>
struct OperandAccess {
  static constexpr DTypeSet dtypes = Policy::dtypes;
  using Raw = Words<Vector * widest_element(dtypes)>;

  template <class Stored>
  static constexpr int vector_step = Policy::vector_step < Vector * static_cast<int>(sizeof(Stored))
                                         ? Policy::vector_step
                                         : Vector * static_cast<int>(sizeof(Stored));
  template <class Stored>
  static constexpr int element_step =
      Policy::element_step < static_cast<int>(sizeof(Stored)) ? alignof(Stored) : sizeof(Stored);

  /// Issues the loads of `Count` elements: a whole vector, or the one element of a tail slot.
  template <int Count>
  static WEFT_DEVICE void fetch(const OperandArgument& operand, u64 address, i64 stride, Raw& raw) {
    if constexpr (!Policy::is_index) {
      const Access access = Policy::access(operand);
      with_layout<dtypes>(operand.dtype, [&](auto type) {
        using Stored = typename decltype(type)::Type;
        constexpr int size = sizeof(Stored);
        if (Count == Vector && access == Access::vector) {
          load_elements<1, Vector * size, vector_step<Stored>>(address, 0, raw.word);
        } else if (access == Access::scalar) {
          WEFT_UNROLL
          for (int i = 0; i < (size + 3) / 4; ++i) {
            raw.word[i] = static_cast<u32>(operand.payload[i / 2] >> (i % 2 * 32));
          }
        } else if (Count == 1 || access == Access::broadcast) {
          load_elements<1, size, element_step<Stored>>(address, 0, raw.word);
        } else {
          load_elements<Count, size, element_step<Stored>>(address, stride, raw.word);
        }
      });
    }
  }

  template <class T>
  static WEFT_DEVICE Lanes<T, Vector> convert(const OperandArgument& operand, u64 address,
                                              i64 stride, const Raw& raw) {
    Lanes<T, Vector> values;
    if constexpr (Policy::is_index) {
      WEFT_UNROLL
      for (int i = 0; i < Vector; ++i) {
        values.lane[i] = weft::cast<T>(static_cast<i64>(address) + (i * stride));
      }
      return values;
    } else if constexpr (Policy::shares_conversions) {
      values = shared_decode<dtypes, T, Vector>(operand.dtype, raw);
    } else {
      values = decode_any<dtypes, T, Vector>(operand.dtype, raw);
    }
    const Access access = Policy::access(operand);
    if (access == Access::broadcast || access == Access::scalar) {
      WEFT_UNROLL
      for (int i = 1; i < Vector; ++i) {
        values.lane[i] = values.lane[0];
      }
    }
    return values;
  }

  /// Converts and stores all of `values`, or only the first for a tail slot.
  template <class T>
  static WEFT_DEVICE void store(const OperandArgument& operand, u64 address, i64 stride, bool whole,
                                const Lanes<T, Vector>& values) {
    Raw raw;
    if constexpr (Policy::shares_conversions) {
      raw = shared_encode<dtypes, Raw>(operand.dtype, values);
    } else {
      raw = encode_any<dtypes, Raw>(operand.dtype, values);
    }
    with_layout<dtypes>(operand.dtype, [&](auto type) {
      using Stored = typename decltype(type)::Type;
      constexpr int size = sizeof(Stored);
      if (whole && Policy::access(operand) == Access::vector) {
        store_elements<1, Vector * size, vector_step<Stored>>(address, 0, raw.word);
      } else if (whole) {
        store_elements<Vector, size, element_step<Stored>>(address, stride, raw.word);
      } else {
        store_elements<1, size, element_step<Stored>>(address, 0, raw.word);
      }
    });
  }
};

}  // namespace weft::detail
