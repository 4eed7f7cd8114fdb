#include "kernels/cpu/block_copy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "backends/host/aligned_bytes.hpp"
#include "core/support/integers.hpp"
#include "weft/detail/host_dispatch.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace weft::detail::host {
namespace {

/// Copies every `Step`-th element. The compiler vectorises that with shuffles.
template <int Size, int Step>
struct EveryNth {
  static void run(std::byte* __restrict__ to, const std::byte* __restrict__ from, i64 count) {
    for (i64 i = 0; i < count; ++i) {
      std::memcpy(to + (i * Size), from + (i * Step * Size), Size);
    }
  }
};

/// Copies one of 2 to 4 interleaved channels, such as a colour of some pixels.
template <int Size>
bool try_to_pick_channel(std::byte* to, const std::byte* from, i64 from_stride, i64 count) {
  if constexpr (Size <= 4) {
    // A shorter row would not fill one turn of the vectorised loop.
    constexpr i64 fewest_picked = 64;
    const i64 channels = from_stride / Size;
    if (from_stride % Size == 0 && channels >= 2 && channels <= 4 && count >= fewest_picked) {
      static const std::array loops = {
          HostVersions<EveryNth<Size, 2>, std::byte*, const std::byte*, i64>::best(),
          HostVersions<EveryNth<Size, 3>, std::byte*, const std::byte*, i64>::best(),
          HostVersions<EveryNth<Size, 4>, std::byte*, const std::byte*, i64>::best()};
      loops[channels - 2](to, from, count);
      return true;
    }
  }
  return false;
}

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
  } else if (to_stride != Size || !try_to_pick_channel<Size>(to, from, from_stride, count)) {
    for (i64 i = 0; i < count; ++i) {
      std::memcpy(to + (i * to_stride), from + (i * from_stride), Size);
    }
  }
}

#ifdef __x86_64__
/// Returns the low halves of two vectors, or the high ones, with their elements interleaved.
template <int Size>
__m128i zipped(__m128i a, __m128i b, bool is_high) {
  if constexpr (Size == 1) {
    return is_high ? _mm_unpackhi_epi8(a, b) : _mm_unpacklo_epi8(a, b);
  } else if constexpr (Size == 2) {
    return is_high ? _mm_unpackhi_epi16(a, b) : _mm_unpacklo_epi16(a, b);
  } else if constexpr (Size == 4) {
    return is_high ? _mm_unpackhi_epi32(a, b) : _mm_unpacklo_epi32(a, b);
  } else {
    return is_high ? _mm_unpackhi_epi64(a, b) : _mm_unpacklo_epi64(a, b);
  }
}

/// Transposes a square whose rows are one vector each.
template <int Size, int Side = sizeof(__m128i) / Size>
__attribute__((always_inline)) inline void transpose_square(std::byte* to, i64 to_stride,
                                                            const std::byte* from,
                                                            i64 from_stride) {
  __m128i rows[2][Side];  // NOLINT(modernize-avoid-c-arrays): std::array drops its attributes.
#pragma GCC unroll 16
  for (i64 i = 0; i < Side; ++i) {
    std::memcpy(&rows[0][i], from + (i * from_stride), sizeof(__m128i));
  }
  constexpr int rounds = std::countr_zero(unsigned{Side});
#pragma GCC unroll 4
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 16
    for (int i = 0; i < Side; ++i) {
      const auto& earlier = rows[round % 2];
      rows[1 - (round % 2)][i] = zipped<Size>(earlier[i / 2], earlier[(i + Side) / 2], i % 2 != 0);
    }
  }
#pragma GCC unroll 16
  for (i64 i = 0; i < Side; ++i) {
    std::memcpy(to + (i * to_stride), &rows[rounds % 2][i], sizeof(__m128i));
  }
}

/// Copies a block whose rows are adjacent in `from`, and whose columns are in `to`. The last square
/// along each side steps back, to end with the block.
template <int Size>
bool try_to_transpose(std::byte* to, BlockStrides to_strides, const std::byte* from,
                      BlockStrides from_strides, Block block) {
  constexpr i64 side = sizeof(__m128i) / Size;
  if (to_strides.column != Size || from_strides.row != Size || side < 2 ||
      std::min(block.rows, block.columns) < side) {
    return false;
  }
  const auto square_at = [&](i64 next_row, i64 next_column) {
    const i64 row = std::min(next_row, block.rows - side);
    const i64 column = std::min(next_column, block.columns - side);
    transpose_square<Size>(to + (row * to_strides.row) + (column * Size), to_strides.row,
                           from + (column * from_strides.column) + (row * Size),
                           from_strides.column);
  };
  // The side that is in memory finishes each of its cache lines before the next can evict it.
  const bool goes_down = std::abs(from_strides.column) >= std::abs(to_strides.row);
  for (i64 outer = 0; outer < (goes_down ? block.columns : block.rows); outer += side) {
    for (i64 inner = 0; inner < (goes_down ? block.rows : block.columns); inner += side) {
      goes_down ? square_at(inner, outer) : square_at(outer, inner);
    }
  }
  return true;
}
#endif

template <int Size>
void copy_block(std::byte* to, BlockStrides to_strides, const std::byte* from,
                BlockStrides from_strides, Block block) {
#ifdef __x86_64__
  if (try_to_transpose<Size>(to, to_strides, from, from_strides, block) ||
      try_to_transpose<Size>(to, {to_strides.row, to_strides.column}, from,
                             {from_strides.row, from_strides.column},
                             {block.rows, block.columns})) {
    return;
  }
#endif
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

void prefetch_run(u64 address, i64 bytes) {
  for (u64 line = address / cache_line_bytes * cache_line_bytes; line < address + bytes;
       line += cache_line_bytes) {
    __builtin_prefetch(pointer_to(line), 0, 2);
    // g++ takes a loop that only prefetches to have no effect, and drops the calls of it.
    asm volatile("");
  }
}

/// Calls `copy(column, row, tile)` for the tiles of a block that is transposed in memory. They go
/// down one strip of columns after another, while the next strip is fetched.
template <class Copy>
void for_each_tile(const std::byte* memory, BlockStrides strides, Block block, int size,
                   const Copy& copy) {
  const auto address_of = [&](i64 column) {
    return reinterpret_cast<u64>(memory) + (column * strides.column);
  };
  if (strides.column > 0 && strides.column < cache_line_bytes) {
    // The columns share cache lines, as the pixels of an image do, so a strip is one run.
    const i64 width = round_up(4096 / strides.column, cache_line_bytes);
    for (i64 column = 0; column < block.columns; column += width) {
      const i64 next = std::min(column + width, block.columns);
      prefetch_run(address_of(next), std::min(width, block.columns - next) * strides.column);
      copy(column, 0, Block{next - column, block.rows});
    }
    return;
  }
  // A tile covers whole cache lines on both sides, and so few that none is evicted half used.
  const i64 width = cache_line_bytes / size;
  const i64 height = 2 * width;
  const i64 fetched_at_once = divide_up(width, divide_up(block.rows, height));
  for (i64 column = 0; column < block.columns; column += width) {
    const i64 next = std::min(column + width, block.columns);
    const i64 end_of_next = std::min(next + width, block.columns);
    for (i64 row = 0, fetched = next; row < block.rows; row += height) {
      // Memory serves a whole column sooner than a line from each of many.
      const i64 columns = std::min(fetched_at_once, end_of_next - fetched);
      prefetch(address_of(fetched), strides, {columns, block.rows}, size);
      fetched += columns;
      copy(column, row, Block{next - column, std::min(height, block.rows - row)});
    }
  }
}

#ifdef __x86_64__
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

void turn(std::byte* buffer, BlockStrides buffer_strides, const std::byte* memory,
          BlockStrides memory_strides, Block block, int size) {
  const auto copy = block_copier(size);
  for_each_tile(memory, memory_strides, block, size, [&](i64 column, i64 row, Block tile) {
    copy(buffer + buffer_strides.offset_of(column, row), buffer_strides,
         memory + memory_strides.offset_of(column, row), memory_strides, tile);
  });
}

void turn_back(std::byte* memory, BlockStrides memory_strides, const std::byte* buffer,
               BlockStrides buffer_strides, Block block, int size) {
  const auto copy = block_copier(size);
  for_each_tile(memory, memory_strides, block, size, [&](i64 column, i64 row, Block tile) {
    copy(memory + memory_strides.offset_of(column, row), memory_strides,
         buffer + buffer_strides.offset_of(column, row), buffer_strides, tile);
  });
}

void prefetch(u64 address, BlockStrides strides, Block block, int size) {
  if (strides.row == size) {
    std::swap(strides.row, strides.column);
    std::swap(block.rows, block.columns);
  }
  const i64 run = block.columns * size;
  if (strides.column != size || std::abs(strides.row) <= run) {
    return;
  }
  for (i64 row = 0; row < block.rows; ++row, address += strides.row) {
    prefetch_run(address, run);
  }
}

void stream_out(std::byte* to, const std::byte* from, i64 bytes) {
  i64 done = 0;
#ifdef __x86_64__
  if (host_instruction_set() != InstructionSet::baseline) {
    const i64 head =
        std::min(bytes, static_cast<i64>(-reinterpret_cast<std::uintptr_t>(to) % cache_line_bytes));
    const i64 lines = (bytes - head) / cache_line_bytes * cache_line_bytes;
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
