#include "kernels/cpu/block_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "weft/detail/host_dispatch.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace weft::detail::host {
namespace {

template <int Size>
void copy_row(std::byte* __restrict__ to, i64 to_stride, const std::byte* __restrict__ from,
              i64 from_stride, i64 count) {
  if (to_stride == Size && from_stride == 0) {
    // With constant strides this loop vectorises.
    for (i64 i = 0; i < count; ++i) {
      std::memcpy(to + (i * Size), from, Size);
    }
  } else if (to_stride == Size && from_stride == Size && count * Size >= 32) {
    std::memcpy(to, from, count * Size);
  } else {
    for (i64 i = 0; i < count; ++i) {
      std::memcpy(to + (i * to_stride), from + (i * from_stride), Size);
    }
  }
}

template <int Size>
void copy_block(std::byte* to, BlockStrides to_strides, const std::byte* from,
                BlockStrides from_strides, Block block) {
  // A column at a time costs less for very short rows, and finishes each of a transposed operand's
  // cache lines before the next can evict it.
  const bool is_transposed = std::abs(to_strides.row) + std::abs(from_strides.row) <
                             std::abs(to_strides.column) + std::abs(from_strides.column);
  if (block.columns < 8 ? block.rows > block.columns : is_transposed && block.rows >= 8) {
    std::swap(to_strides.column, to_strides.row);
    std::swap(from_strides.column, from_strides.row);
    std::swap(block.columns, block.rows);
  }
  for (i64 row = 0; row < block.rows; ++row) {
    copy_row<Size>(to + (row * to_strides.row), to_strides.column, from + (row * from_strides.row),
                   from_strides.column, block.columns);
  }
}

auto* block_copier(int size) {
  switch (size) {
    case 1:
      return copy_block<1>;
    case 2:
      return copy_block<2>;
    case 4:
      return copy_block<4>;
    case 8:
      return copy_block<8>;
    default:
      return copy_block<16>;
  }
}

#ifdef __x86_64__
constexpr i64 line_bytes = 64;

WEFT_FOR_AVX2 void stream_lines(std::byte* to, const std::byte* from, i64 bytes) {
  for (i64 i = 0; i < bytes; i += sizeof(__m256i)) {
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + i),
                        _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + i)));
  }
}
#endif

}  // namespace

void gather(std::byte* dense, const std::byte* strided, BlockStrides strides, Block block,
            int size) {
  block_copier(size)(dense, {size, size * block.columns}, strided, strides, block);
}

void scatter(std::byte* strided, const std::byte* dense, BlockStrides strides, Block block,
             int size) {
  block_copier(size)(strided, strides, dense, {size, size * block.columns}, block);
}

void stream_out(std::byte* to, const std::byte* from, i64 bytes) {
  i64 done = 0;
#ifdef __x86_64__
  if (host_instruction_set() != InstructionSet::baseline) {
    const i64 head =
        std::min(bytes, static_cast<i64>(-reinterpret_cast<std::uintptr_t>(to) % line_bytes));
    const i64 lines = (bytes - head) / line_bytes * line_bytes;
    std::memcpy(to, from, head);
    stream_lines(to + head, from + head, lines);
    done = head + lines;
  }
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace weft::detail::host
