// Moves a block of an operand between its place in memory and a dense buffer.
#pragma once

#include <bit>
#include <cstddef>

#include "weft/device/vendors/traits.hpp"

namespace weft::detail::host {

struct Block {
  i64 columns;
  i64 rows;

  i64 count() const { return columns * rows; }
  friend bool operator==(const Block&, const Block&) = default;
};

/// The bytes from one column to the next, and from one row to the next.
struct BlockStrides {
  i64 column;
  i64 row;

  i64 offset_of(i64 columns, i64 rows) const { return (columns * column) + (rows * row); }
};

inline std::byte* pointer_to(u64 address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Returns whether the functions here take elements of this size.
inline bool can_gather(int size) {
  return size <= 16 && std::has_single_bit(static_cast<unsigned>(size));
}

void gather(std::byte* dense, const std::byte* strided, BlockStrides strides, Block block,
            int size);
void scatter(std::byte* strided, const std::byte* dense, BlockStrides strides, Block block,
             int size);

/// These two copy a large block between a buffer and its place in memory, where the elements of
/// each column are close together. They fetch the next columns while they turn these.
void turn(std::byte* buffer, BlockStrides buffer_strides, const std::byte* memory,
          BlockStrides memory_strides, Block block, int size);
void turn_back(std::byte* memory, BlockStrides memory_strides, const std::byte* buffer,
               BlockStrides buffer_strides, Block block, int size);

/// Starts to bring a block into the second-level cache, if its runs are short.
void prefetch(u64 address, BlockStrides strides, Block block, int size);

/// Copies around the cache, so that the destination is not read from memory first.
void stream_out(std::byte* to, const std::byte* from, i64 bytes);
/// Orders this thread's `stream_out` before whatever it does next.
void finish_streaming();

}  // namespace weft::detail::host
