#pragma once

#include <cstdint>

#include "benchmarks/sweeps/layouts/random_layouts.hpp"

namespace bench {

using weft::detail::sector_bytes;

/// Counts of sectors, which are the smallest pieces in which a GPU reads and writes its memory.
struct Sectors {
  std::int64_t touched;
  /// The sectors that the operand covers only in part. To write one, the GPU must first read it.
  std::int64_t partial;
};

/// Counts an operand's sectors. The count is exact if each axis fits within one stride of the next.
Sectors count_sectors(const weft::Dims& shape, const OperandLayout& operand);

}  // namespace bench
