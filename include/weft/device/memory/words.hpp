// Elements as raw 32-bit words: how they wait in registers between memory and a conversion.
#pragma once

#include "weft/device/memory/lanes.hpp"
#include "weft/device/memory/memory.hpp"
#include "weft/device/numbers/cast.hpp"

namespace weft::detail {

/// Holds `Bytes` of adjacent elements, in memory's order.
template <int Bytes>
struct Words {
  u32 word[(Bytes + 3) / 4];
};

template <class T>
WEFT_DEVICE T element_at(const u32* words, int index) {
  constexpr int size = sizeof(T);
  if constexpr (size < 4) {
    const auto bits =
        static_cast<Unsigned<size>>(words[index * size / 4] >> (index * size % 4 * 8));
    return from_memory<T>(bit_cast<InMemory<T>>(bits));
  } else if constexpr (size == 4) {
    return bit_cast<T>(words[index]);
  } else {
    Words<size> element;
    WEFT_UNROLL
    for (int i = 0; i < size / 4; ++i) {
      element.word[i] = words[(index * size / 4) + i];
    }
    return bit_cast<T>(element);
  }
}

/// Puts `Bytes` at `byte_offset`. Pieces of a word must arrive in order, extended with zeros.
template <int Bytes>
WEFT_DEVICE void append_bytes(u32* words, int byte_offset, const u32* piece) {
  if constexpr (Bytes <= 4) {
    const u32 earlier = byte_offset % 4 == 0 ? 0 : words[byte_offset / 4];
    words[byte_offset / 4] = earlier | (piece[0] << (byte_offset % 4 * 8));
  } else {
    WEFT_UNROLL
    for (int i = 0; i < Bytes / 4; ++i) {
      words[(byte_offset / 4) + i] = piece[i];
    }
  }
}

/// Copies the first of `Count` elements over the rest. A narrow one must be extended with zeros.
template <int Size, int Count>
WEFT_DEVICE void repeat_first(u32* words) {
  if constexpr (Size < 4) {
    words[0] *= Size == 1 ? 0x01010101 : 0x00010001;
  }
  constexpr int period = (Size + 3) / 4;
  WEFT_UNROLL
  for (int i = period; i < Size * Count / 4; ++i) {
    words[i] = words[i % period];
  }
  end_loads();
}

/// Either half of a word converts in one instruction, which the compiler does not always find.
WEFT_DEVICE float widen_bf16(const u32* words, int index) {
  return bit_cast<float>(index % 2 == 0 ? words[index / 2] << 16 : words[index / 2] & 0xffff0000);
}

/// Returns element `index` of those that are stored as `Stored`, converted to `T`.
template <class Stored, class T>
WEFT_DEVICE T decode_one(const u32* words, int index) {
  if constexpr (is_same<Stored, bf16> && is_same<T, float>) {
    return widen_bf16(words, index);
  } else if constexpr (is_same<Stored, T>) {
    return element_at<Stored>(words, index);
  } else {
    return weft::cast<T>(element_at<Stored>(words, index));
  }
}

template <class Stored, class T, int Count>
WEFT_DEVICE void decode(const u32* words, Lanes<T, Count>& values) {
  WEFT_UNROLL
  for (int i = 0; i < Count; ++i) {
    values.lane[i] = decode_one<Stored, T>(words, i);
  }
}

/// Returns word `index` of `values` as they are stored. It has `Count` elements, or a part of one.
template <class Stored, int Count, class T>
WEFT_DEVICE u32 encode_word(const T* values, int index) {
  constexpr int size = sizeof(Stored);
  if constexpr (size > 4) {
    const auto stored = weft::cast<Stored>(values[index / (size / 4)]);
    return bit_cast<Words<size>>(stored).word[index % (size / 4)];
  } else if constexpr (Count == 1 && is_same<Stored, T>) {
    return bit_cast<Unsigned<size>>(values[index]);
  } else if constexpr (Count == 1) {
    return bit_cast<Unsigned<size>>(weft::cast<Stored>(values[index]));
  } else if constexpr (Count == 2 && is_small_float<Stored> && !is_same<Stored, T>) {
    const int first = 2 * index;
    const u32 pair =
        narrow_pair<Stored::format>(round_to_odd(values[first]), round_to_odd(values[first + 1]));
    return is_same<Stored, e2m1> ? (pair & 15) | (pair >> 4 << 8) : pair;
  } else {
    constexpr int low = Count > 2 ? 2 : 1;
    values += Count * index;
    return encode_word<Stored, low>(values, 0) |
           (encode_word<Stored, Count - low>(values + low, 0) << (low * size * 8));
  }
}

template <class Stored, class T, int Count>
WEFT_DEVICE void encode(const Lanes<T, Count>& values, u32* words) {
  constexpr int size = sizeof(Stored);
  constexpr int full_words = Count * size / 4;
  constexpr int left_over = Count * size % 4 / size;
  if constexpr (full_words != 0) {
    WEFT_UNROLL
    for (int i = 0; i < full_words; ++i) {
      words[i] = encode_word<Stored, (3 + size) / size>(values.lane, i);
    }
  }
  if constexpr (left_over != 0) {
    words[full_words] = encode_word<Stored, left_over>(values.lane + (Count - left_over), 0);
  }
}

// Even a loop of one turn costs a compile much time, so a lone access stands outside them.

/// Reads `Count` elements of `Size` bytes that lie `stride` bytes apart, `Step` bytes an access.
template <class Memory, int Count, int Size, int Step, bool NonTemporal = false>
WEFT_DEVICE void load_elements(typename Memory::Address address,
                               [[maybe_unused]] typename Memory::Stride stride, u32* words) {
  constexpr int accesses = (Size + Step - 1) / Step;
  if constexpr (Count * accesses == 1) {
    Memory::template load<Step, NonTemporal>(address, words);
  } else {
    WEFT_UNROLL
    for (int i = 0; i < Count * accesses; ++i) {
      Words<Step> piece;
      Memory::template load<Step, NonTemporal>(address + (i % accesses * Step), piece.word);
      append_bytes<Step>(words, i * Step, piece.word);
      address += i % accesses == accesses - 1 ? stride : 0;
    }
  }
  end_loads();
}

template <class Memory, int Count, int Size, int Step, bool NonTemporal = false>
WEFT_DEVICE void store_elements(typename Memory::Address address,
                                [[maybe_unused]] typename Memory::Stride stride, const u32* words) {
  constexpr int accesses = (Size + Step - 1) / Step;
  if constexpr (Count * accesses == 1) {
    Memory::template store<Step, NonTemporal>(address, words);
  } else {
    WEFT_UNROLL
    for (int i = 0; i < Count * accesses; ++i) {
      const u32* word = words + (i * Step / 4);
      const u32 piece = *word >> (i * Step % 4 * 8);
      Memory::template store<Step, NonTemporal>(address + (i % accesses * Step),
                                                Step < 4 ? &piece : word);
      address += i % accesses == accesses - 1 ? stride : 0;
    }
  }
}

}  // namespace weft::detail
