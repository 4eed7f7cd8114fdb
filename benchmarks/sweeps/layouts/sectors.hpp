#pragma once

#include <cstdint>

#include "benchmarks/sweeps/layouts/random_layouts.hpp"

namespace bench {

using weft::detail::sector_bytes;

struct Sectors {
  std::int64_t touched;
  /// Those with bytes that are not the operand's. To write one, memory must first read it.
  std::int64_t partial;
};

/// Exact, for an operand whose axes nest, each within one step of the next.
Sectors count_sectors(const weft::Dims& shape, const OperandLayout& operand);

}  // namespace bench
