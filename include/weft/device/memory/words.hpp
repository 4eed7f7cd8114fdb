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
  if constexpr (Bytes < 4) {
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

/// Converts `Count` elements that are stored as `Stored`.
template <class Stored, class T, int Count>
WEFT_DEVICE void decode(const u32* words, Lanes<T, Count>& values) {
  WEFT_UNROLL
  for (int i = 0; i < Count; ++i) {
    if constexpr (is_same<Stored, bf16> && is_same<T, float>) {
      values.lane[i] = widen_bf16(words, i);
    } else {
      values.lane[i] = weft::cast<T>(element_at<Stored>(words, i));
    }
  }
}

template <class Stored, class T, int Count>
WEFT_DEVICE void encode(const Lanes<T, Count>& values, u32* words) {
  constexpr int size = sizeof(Stored);
  if constexpr (is_small_float<Stored> && !is_same<Stored, T> && Count % 2 == 0) {
    WEFT_UNROLL
    for (int i = 0; i < Count; i += 2) {
      const u32 pair = narrow_pair<Stored::format>(round_to_odd(values.lane[i]),
                                                   round_to_odd(values.lane[i + 1]));
      const u32 bytes = is_same<Stored, e2m1> ? (pair & 15) | (pair >> 4 << 8) : pair;
      append_bytes<2 * size>(words, i * size, &bytes);
    }
  } else {
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      const auto stored = weft::cast<Stored>(values.lane[i]);
      if constexpr (size < 4) {
        const u32 bits = bit_cast<Unsigned<size>>(stored);
        append_bytes<size>(words, i * size, &bits);
      } else {
        append_bytes<size>(words, i * size, bit_cast<Words<size>>(stored).word);
      }
    }
  }
}

/// Reads `Count` elements of `Size` bytes that lie `stride` bytes apart, `Step` bytes an access.
template <class Memory, int Count, int Size, int Step, bool NonTemporal = false>
WEFT_DEVICE void load_elements(typename Memory::Address address, typename Memory::Stride stride,
                               u32* words) {
  WEFT_UNROLL
  for (int i = 0; i < Count; ++i) {
    WEFT_UNROLL
    for (int byte = 0; byte < Size; byte += Step) {
      Words<Step> piece;
      Memory::template load<Step, NonTemporal>(address + byte, piece.word);
      append_bytes<Step>(words, (i * Size) + byte, piece.word);
    }
    address += stride;
  }
  end_loads();
}

template <class Memory, int Count, int Size, int Step, bool NonTemporal = false>
WEFT_DEVICE void store_elements(typename Memory::Address address, typename Memory::Stride stride,
                                const u32* words) {
  WEFT_UNROLL
  for (int i = 0; i < Count; ++i) {
    WEFT_UNROLL
    for (int byte = 0; byte < Size; byte += Step) {
      const int byte_offset = (i * Size) + byte;
      if constexpr (Step < 4) {
        const u32 piece = words[byte_offset / 4] >> (byte_offset % 4 * 8);
        Memory::template store<Step, NonTemporal>(address + byte, &piece);
      } else {
        Memory::template store<Step, NonTemporal>(address + byte, words + (byte_offset / 4));
      }
    }
    address += stride;
  }
}

}  // namespace weft::detail
