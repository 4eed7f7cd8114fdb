// Moves one operand's share of a slot between memory and registers. Fetching and converting are
// separate steps: a conversion waits for its load, and would hold back the next operand's.
#pragma once

#include "weft/device/memory/packed.hpp"
#include "weft/device/operands/policies.hpp"

namespace weft::detail {

/// Calls `visit` with the type of the dtype in `flags`, which is in `Set`.
template <DTypeSet Set, class Visitor>
WEFT_DEVICE void with_type(u32 flags, Visitor visit) {
  constexpr DTypeSet lower = lower_half(Set);
  if constexpr (lower == 0) {
    visit(Identity<TypeOf<first_of(Set)>>{});
  } else if ((flags & lower) != 0) {
    with_type<lower>(flags, visit);
  } else {
    with_type<Set & ~lower>(flags, visit);
  }
}

/// Calls `visit` with some type of the size and alignment of the dtype in `flags`.
template <DTypeSet Set, class Visitor>
WEFT_DEVICE void with_layout(u32 flags, Visitor visit) {
  constexpr DTypeSet alike = laid_out_like(Set, first_of(Set));
  if (alike == Set || (flags & alike) != 0) {
    visit(Identity<TypeOf<first_of(Set)>>{});
  } else if constexpr (alike != Set) {
    with_layout<Set & ~alike>(flags, visit);
  }
}

template <DTypeSet Set, class T, int Count, class Raw>
WEFT_DEVICE Lanes<T, Count> decode_any(u32 flags, const Raw& raw) {
  Lanes<T, Count> values;
  if constexpr (lower_half(Set) == 0) {
    decode<TypeOf<first_of(Set)>>(raw.word, values);
  } else {
    with_type<Set>(flags,
                   [&](auto type) { decode<typename decltype(type)::Type>(raw.word, values); });
  }
  return values;
}

template <DTypeSet Set, class Raw, class T, int Count>
WEFT_DEVICE Raw encode_any(u32 flags, const Lanes<T, Count>& values) {
  Raw raw{};
  if constexpr (lower_half(Set) == 0) {
    encode<TypeOf<first_of(Set)>>(values, raw.word);
  } else {
    with_type<Set>(flags,
                   [&](auto type) { encode<typename decltype(type)::Type>(values, raw.word); });
  }
  return raw;
}

template <DTypeSet Set, class T, int Count, class Raw>
WEFT_OUTLINED Lanes<T, Count> shared_decode(u32 flags, Raw raw) {
  return decode_any<Set, T, Count>(flags, raw);
}

template <DTypeSet Set, class Raw, class T, int Count>
WEFT_OUTLINED Raw shared_encode(u32 flags, Lanes<T, Count> values) {
  return encode_any<Set, Raw>(flags, values);
}

/// Loads and stores slots of `Vector` elements, for an operand that `Policy` describes in `Memory`.
template <class Policy, int Vector, class Memory>
class OperandAccess {
  static constexpr DTypeSet dtypes = Policy::dtypes;

 public:
  using Raw = Words<Vector * widest_element(dtypes)>;

  static WEFT_DEVICE void fetch(const Place& place, Raw& raw) {
    if constexpr (!Policy::is_index) {
      WEFT_UNROLL
      for (u32& word : raw.word) {
        word = arbitrary_word();
      }
      const u32 flags = Policy::flags(place.operand);
      if constexpr (may_be_packed) {
        if ((flags & packed_flag) != 0) {
          fetch_packed(place, flags, raw.word);
          return;
        }
      }
      if constexpr (has_one_layout) {
        fetch_as<FirstType>(place, flags, raw.word);
      } else {
        with_layout<dtypes>(flags, [&](auto type) {
          fetch_as<typename decltype(type)::Type>(place, flags, raw.word);
        });
      }
    }
  }

  template <class T>
  static WEFT_DEVICE Lanes<T, Vector> convert(const Place& place, Raw raw) {
    const u32 flags = Policy::flags(place.operand);
    constexpr u32 one_value =
        Policy::accesses & (flag_of(Access::broadcast) | flag_of(Access::scalar));
    if constexpr (Policy::is_index) {
      Lanes<T, Vector> indices;
      if constexpr (Vector % index_group == 0 && Policy::vector_step == index_group * sizeof(i64)) {
        if (place.whole) {
          // In this form the compiler sees that a group's positions have the same quotient.
          WEFT_UNROLL
          for (int i = 0; i < Vector; ++i) {
            const u64 group = (place.address / index_group) + (i / index_group);
            indices.lane[i] =
                weft::cast<T>(static_cast<i64>((group * index_group) | (i % index_group)));
          }
          return indices;
        }
      }
      WEFT_UNROLL
      for (int i = 0; i < Vector; ++i) {
        indices.lane[i] = weft::cast<T>(static_cast<i64>(place.address + (i * place.stride)));
      }
      return indices;
    } else if constexpr (Policy::is_fixed && one_value != 0) {
      return repeat(weft::cast<T>(element_at<FirstType>(raw.word, 0)));
    } else {
      if constexpr (one_value != 0) {
        if ((flags & one_value) != 0) {
          with_layout<dtypes>(flags, [&](auto type) {
            repeat_first<sizeof(typename decltype(type)::Type), Vector>(raw.word);
          });
        }
      }
      if constexpr (Policy::shares_conversions) {
        return shared_decode<dtypes, T, Vector>(flags, raw);
      } else {
        return decode_any<dtypes, T, Vector>(flags, raw);
      }
    }
  }

  /// Fetches and converts behind one branch on the dtype, where doing each alone takes two.
  template <class T, bool Whole>
  static WEFT_DEVICE Lanes<T, Vector> load(const Place& place) {
    if constexpr (!branches_once) {
      Raw raw;
      fetch(place, raw);
      return convert<T>(place, raw);
    } else {
      const u32 flags = Policy::flags(place.operand);
      Lanes<T, Vector> values;
      with_type<dtypes>(flags, [&](auto type) {
        using Stored = typename decltype(type)::Type;
        constexpr int size = sizeof(Stored);
        Words<Vector * size> raw;
        if (Whole && is<Access::vector>(flags)) {
          load_elements<Memory, 1, Vector * size, vector_step<Stored>>(place.address, 0, raw.word);
          decode<Stored>(raw.word, values);
          return;
        }
        WEFT_UNROLL
        for (int i = 0; i < (Whole ? Vector : 1); ++i) {
          load_elements<Memory, 1, size, element_step<Stored>>(place.address + (i * place.stride),
                                                               0, raw.word);
          values.lane[i] = weft::cast<T>(element_at<Stored>(raw.word, 0));
        }
      });
      return values;
    }
  }

  /// Converts and stores a vector, or the one element of a tail.
  template <class T, int Count>
  static WEFT_DEVICE void store(const Place& place, const Lanes<T, Count>& values) {
    const u32 flags = Policy::flags(place.operand);
    // A plan gives a packed output only whole vectors of adjacent elements.
    if constexpr (may_be_packed && Count > 1) {
      if ((flags & packed_flag) != 0) {
        const auto raw = encode_any < dtypes & packable_dtypes, Words < Count >> (flags, values);
        is<Access::vector>(flags)
            ? store_packed_vector<Count, vector_step<u8>>(place.address, raw.word)
            : store_packed_vector<Count, 2>(place.address, raw.word);
        return;
      }
    }
    if constexpr (branches_once) {
      with_type<dtypes>(flags, [&](auto type) {
        using Stored = typename decltype(type)::Type;
        Words<Count * sizeof(Stored)> raw{};
        encode<Stored>(values, raw.word);
        store_as<Stored, Count>(place, flags, raw.word);
      });
    } else if constexpr (has_one_layout) {
      store_as<FirstType, Count>(place, flags, encoded(flags, values).word);
    } else {
      const Raw raw = encoded(flags, values);
      with_layout<dtypes>(flags, [&](auto type) {
        store_as<typename decltype(type)::Type, Count>(place, flags, raw.word);
      });
    }
  }

 private:
  // What cannot happen is left out by `if constexpr` and not by the optimiser, since each function
  // that is instantiated adds to the time of a first call.
  using FirstType = TypeOf<first_of(dtypes)>;
  static constexpr bool has_one_layout = laid_out_like(dtypes, first_of(dtypes)) == dtypes;
  static constexpr bool branches_once =
      is_same<Memory, SharedMemory> && !Policy::is_fixed && !Policy::shares_conversions;
  static constexpr bool may_be_non_temporal =
      has_non_temporal_access && is_same<Memory, GlobalMemory> && !Policy::shares_conversions;

  static constexpr bool may_be_packed =
      (Policy::accesses & packed_flag) != 0 && (dtypes & packable_dtypes) != 0;

  template <Access How>
  static constexpr bool may_be = (Policy::accesses & flag_of(How)) != 0;

  template <Access How>
  static WEFT_DEVICE bool is(u32 flags) {
    return may_be<How> && (flags & flag_of(How)) != 0;
  }

  template <class Stored, int Bytes = Vector * sizeof(Stored)>
  static constexpr int vector_step = Policy::vector_step < Bytes ? Policy::vector_step : Bytes;
  template <class Stored, int Bytes = sizeof(Stored)>
  static constexpr int element_step = Policy::element_step < Bytes ? alignof(Stored) : Bytes;

  template <class T, int Count>
  static WEFT_DEVICE Raw encoded(u32 flags, const Lanes<T, Count>& values) {
    if constexpr (!Policy::shares_conversions) {
      return encode_any<dtypes, Raw>(flags, values);
    } else if constexpr (Count == Vector) {
      return shared_encode<dtypes, Raw>(flags, values);
    } else {
      return shared_encode<dtypes, Raw>(flags, repeat(values.lane[0]));
    }
  }

  static WEFT_DEVICE void fetch_packed(const Place& place, u32 flags, u32* words) {
    if constexpr (may_be<Access::vector> && vector_step<u8> > 1) {
      if (place.whole && is<Access::vector>(flags)) {
        load_packed_vector<Vector, vector_step<u8>>(place.address, words);
        return;
      }
    }
    place.whole && !is<Access::broadcast>(flags)
        ? load_packed_elements<Vector>(place.address, place.stride, words)
        : load_packed_elements<1>(place.address, 0, words);
  }

  template <class Stored>
  static WEFT_DEVICE void fetch_as(const Place& place, u32 flags, u32* words) {
    constexpr int size = sizeof(Stored);
    if constexpr (may_be<Access::vector>) {
      if (place.whole && is<Access::vector>(flags)) {
        if constexpr (may_be_non_temporal) {
          if ((flags & non_temporal_flag) != 0) {
            load_elements<Memory, 1, Vector * size, vector_step<Stored>, true>(place.address, 0,
                                                                               words);
            return;
          }
        }
        load_elements<Memory, 1, Vector * size, vector_step<Stored>>(place.address, 0, words);
        return;
      }
    }
    if constexpr (may_be<Access::scalar>) {
      if (is<Access::scalar>(flags)) {
        WEFT_UNROLL
        for (int i = 0; i < (size + 3) / 4; ++i) {
          words[i] = static_cast<u32>(place.operand.payload[i / 2] >> (i % 2 * 32));
        }
        return;
      }
    }
    if constexpr (may_be<Access::strided>) {
      if (place.whole && !is<Access::broadcast>(flags)) {
        load_elements<Memory, Vector, size, element_step<Stored>>(place.address, place.stride,
                                                                  words);
        return;
      }
    }
    load_elements<Memory, 1, size, element_step<Stored>>(place.address, 0, words);
  }

  template <class Stored, int Count>
  static WEFT_DEVICE void store_as(const Place& place, u32 flags, const u32* words) {
    constexpr int size = sizeof(Stored);
    if constexpr (Count == Vector && may_be<Access::vector>) {
      if (!may_be<Access::strided> || is<Access::vector>(flags)) {
        if constexpr (may_be_non_temporal) {
          if ((flags & non_temporal_flag) != 0) {
            store_elements<Memory, 1, Vector * size, vector_step<Stored>, true>(place.address, 0,
                                                                                words);
            return;
          }
        }
        store_elements<Memory, 1, Vector * size, vector_step<Stored>>(place.address, 0, words);
        return;
      }
    }
    if constexpr (Count != Vector || may_be<Access::strided> || !may_be<Access::vector>) {
      store_elements<Memory, Count, size, element_step<Stored>>(place.address, place.stride, words);
    }
  }

  template <class T>
  static WEFT_DEVICE Lanes<T, Vector> repeat(T value) {
    Lanes<T, Vector> values;
    WEFT_UNROLL
    for (T& lane : values.lane) {
      lane = value;
    }
    return values;
  }
};

}  // namespace weft::detail
