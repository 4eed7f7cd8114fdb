// Combining one value from each thread of a wave, a block or a grid, for kernels of your own.
//
// A value may be of any trivially copyable type. `combine` must be associative and commutative, and
// is applied as a fixed tree. Blocks are one-dimensional, and a multiple of the wave size.
#pragma once

#include "weft/device/teams/team.hpp"

namespace weft {

/// Returns the bytes that a block or grid collective uses, at the start of dynamic shared memory.
template <class T>
WEFT_INLINE constexpr int collective_shared_bytes(int block_threads, int wave_size) {
  return block_threads / wave_size * detail::padded_size<T>;
}

#if WEFT_HAS_GPU_COMPILER
/// Reduces each group of `lanes` neighbours, a power of two, and gives the result to all of its
/// lanes. Every lane of the wave must call this. Without `lanes`, the group is the whole wave.
template <class T, class Combine>
WEFT_DEVICE T wave_reduce(const T& value, Combine combine, int wave_size, int lanes) {
  const detail::u32 rank = detail::thread_index() & (lanes - 1);
  return detail::shuffle_value(detail::reduce_lanes(value, combine, lanes, rank, wave_size),
                               (detail::thread_index() - rank) & (wave_size - 1));
}

template <class T, class Combine>
WEFT_DEVICE T wave_reduce(const T& value, Combine combine, int wave_size) {
  return weft::wave_reduce(value, combine, wave_size, wave_size);
}

/// Reduces a value from each thread of the block. All must call this, and all get the result.
template <class T, class Combine>
WEFT_DEVICE T block_reduce(const T& value, Combine combine, int wave_size) {
  const T total = detail::reduce_neighbours(value, combine, detail::block_threads(),
                                            detail::thread_index(), wave_size);
  // The barrier makes the shared memory free again on return.
  detail::block_barrier();
  return detail::shuffle_value(total, 0);
}

/// Starts a reduction over a grid, by writing this block's result to its element of `partials`.
template <class T, class Combine>
WEFT_DEVICE void grid_reduce_start(const T& value, Combine combine, int wave_size, T* partials) {
  const T total = weft::block_reduce(value, combine, wave_size);
  if (detail::thread_index() == 0) {
    partials[detail::block_index()] = total;
  }
}

/// Combines `count` blocks' results, in a later kernel of the same stream, so it needs no fence and
/// no counter to reset. Every thread of a block must call this, and all get the result.
template <class T, class Combine>
WEFT_DEVICE T grid_reduce_finish(const T& identity, Combine combine, int wave_size,
                                 const T* partials, unsigned count) {
  const auto partial = [&](detail::u32 block) { return partials[block]; };
  return weft::block_reduce(detail::fold_share(identity, combine, partial, detail::thread_index(),
                                               detail::block_threads(), count),
                            combine, wave_size);
}
#endif

}  // namespace weft
