// How the threads that share a result combine their values.
//
// However they are placed in the block, rank r takes in rank r + 1, then r + 2, r + 4 and so on. So
// the result depends only on how many they are.
#pragma once

#include "weft/device/vendors/vendor.hpp"

#if WEFT_HAS_GPU_COMPILER
#include "weft/device/memory/words.hpp"
#endif

namespace weft::detail {

template <class T>
inline constexpr int padded_size = (sizeof(T) + 3) / 4 * 4;

#if WEFT_HAS_GPU_COMPILER
template <class T>
using WordsOf = Words<padded_size<T>>;

template <class T>
struct Padded {
  alignas(alignof(T) < 4 ? 4 : alignof(T)) T value;
};

template <class T>
WEFT_DEVICE WordsOf<T> to_words(const T& value) {
  return bit_cast<WordsOf<T>>(Padded<T>{value});
}

/// Builds a `T` whose word i is `word(i)`.
template <class T, class Source>
WEFT_DEVICE T from_words(Source word) {
  WordsOf<T> words;
  WEFT_UNROLL
  for (int i = 0; i < padded_size<T> / 4; ++i) {
    words.word[i] = word(i);
  }
  return bit_cast<Padded<T>>(words).value;
}

/// The widest access that divides a value.
template <class T>
inline constexpr int widest_piece =
    padded_size<T> % 16 == 0 ? 16 : (padded_size<T> % 8 == 0 ? 8 : 4);

/// Loads a value in aligned pieces of `PieceBytes`, which lie `stride` bytes apart.
template <class Memory, class T, int PieceBytes = 4>
WEFT_DEVICE T load_value(typename Memory::Address address,
                         [[maybe_unused]] u32 stride = PieceBytes) {
  WordsOf<T> words;
  if constexpr (padded_size<T> == PieceBytes) {
    Memory::template load<PieceBytes>(address, words.word);
  } else {
    WEFT_UNROLL
    for (int i = 0; i < padded_size<T> / PieceBytes; ++i) {
      Memory::template load<PieceBytes>(address + (i * stride), words.word + (i * PieceBytes / 4));
    }
  }
  return bit_cast<Padded<T>>(words).value;
}

template <class Memory, int PieceBytes = 4, class T>
WEFT_DEVICE void store_value(const T& value, typename Memory::Address address,
                             u32 stride = PieceBytes) {
  const WordsOf<T> words = to_words(value);
  WEFT_UNROLL
  for (int i = 0; i < padded_size<T> / PieceBytes; ++i) {
    Memory::template store<PieceBytes>(address + (i * stride), words.word + (i * PieceBytes / 4));
  }
}

/// Returns another lane's `value`. With `ByStep`, that lane's number differs from this one's by the
/// bit `other`. Otherwise `other` is its number.
template <bool ByStep, class T>
WEFT_DEVICE T value_of_lane(const T& value, u32 other) {
  if constexpr (sizeof(T) == sizeof(u32)) {
    const auto word = bit_cast<u32>(value);
    return bit_cast<T>(ByStep ? shuffle_partners(word, other) : shuffle(word, other));
  } else {
    WordsOf<T> words = to_words(value);
    WEFT_UNROLL
    for (u32& word : words.word) {
      word = ByStep ? shuffle_partners(word, other) : shuffle(word, other);
    }
    return bit_cast<Padded<T>>(words).value;
  }
}

template <class T>
WEFT_DEVICE T shuffle_value(const T& value, u32 lane) {
  return value_of_lane<false>(value, lane);
}

/// Returns the `value` of the lane whose number differs from this one's by the bit `step`.
template <class T>
WEFT_DEVICE T partners_value(const T& value, u32 step) {
  return value_of_lane<true>(value, step);
}

/// Reduces over `size` neighbouring lanes of a wave, which start at a multiple of a power of two
/// that is no smaller. Rank 0 gets the result.
template <class T, class Combine>
WEFT_DEVICE T reduce_lanes(T value, Combine combine, u32 size, u32 rank, u32 wave_size) {
  const auto take_in = [&](const T& other, u32 step) {
    if (rank + step < size) {
      value = combine(value, other);
    }
  };
  // The ranks whose values reach rank 0 have their partners above them.
  WEFT_UNROLL
  for (u32 step = 1; step < lanes_with_quick_shuffles; step *= 2) {
    if (step < size) {
      take_in(partners_value(value, step), step);
    }
  }
  WEFT_NO_UNROLL
  for (u32 step = lanes_with_quick_shuffles; step < size; step *= 2) {
    take_in(shuffle_value(value, (thread_index() + step) & (wave_size - 1)), step);
  }
  return value;
}

/// Reduces over `size` neighbouring threads, which divide a wave or are whole waves. Each of those
/// waves' first lanes gets the result. Shared memory holds one value for each wave of the block.
template <class T, class Combine>
WEFT_DEVICE T reduce_neighbours(T value, Combine combine, u32 size, u32 rank, u32 wave_size) {
  const u32 lane = rank & (wave_size - 1);
  value = reduce_lanes(value, combine, size < wave_size ? size : wave_size, lane, wave_size);
  if (size <= wave_size) {
    return value;
  }
  const u32 waves = size / wave_size;
  const u32 word_stride = 4 * (block_threads() / wave_size);
  if (lane == 0) {
    store_value<SharedMemory>(value, shared_memory() + (4 * (thread_index() / wave_size)),
                              word_stride);
  }
  block_barrier();
  const u32 wave = ((thread_index() - rank) / wave_size) + (lane < waves ? lane : 0);
  return reduce_lanes(load_value<SharedMemory, T>(shared_memory() + (4 * wave), word_stride),
                      combine, waves, lane, wave_size);
}

/// Reduces over `size` threads that are `spacing` apart. Rank 0 gets the result, and ranks from
/// `size` on only pass the barriers. Shared memory holds one value for each thread of the block.
template <class T, class Combine>
WEFT_DEVICE T reduce_spaced(T value, Combine combine, u32 size, u32 rank, u32 spacing) {
  const u32 own = shared_memory() + (4 * thread_index());
  const u32 word_stride = 4 * block_threads();
  WEFT_NO_UNROLL
  for (u32 step = 1; step < size; step *= 2) {
    // A thread writes at one step only, so no barrier is needed before the next write.
    const u32 low_bits = rank & ((2 * step) - 1);
    if (low_bits == step) {
      store_value<SharedMemory>(value, own, word_stride);
    }
    block_barrier();
    if (low_bits == 0 && rank + step < size) {
      value = combine(value, load_value<SharedMemory, T>(own + (4 * step * spacing), word_stride));
    }
  }
  return value;
}

/// Folds one thread's share of `count` values: `value(first)`, `value(first + step)`, and so on. It
/// asks for a `Batch` of 2 or 4 at a time.
template <int Batch = 4, class T, class Combine, class Source>
WEFT_DEVICE T fold_share(T total, Combine combine, Source value, u32 first, u32 step, u32 count) {
  u32 i = first;
  WEFT_NO_UNROLL
  for (; i + ((Batch - 1) * step) < count; i += Batch * step) {
    if constexpr (Batch == 2) {
      const T group[] = {value(i), value(i + step)};
      total = combine(total, combine(group[0], group[1]));
    } else {
      const T group[] = {value(i), value(i + step), value(i + (2 * step)), value(i + (3 * step))};
      total = combine(total, combine(combine(group[0], group[1]), combine(group[2], group[3])));
    }
  }
  WEFT_NO_UNROLL
  for (; i < count; i += step) {
    total = combine(total, value(i));
  }
  return total;
}
#endif

}  // namespace weft::detail
