// Makes the sweep's layouts. Each depends only on a seed and its number, so every run has the same.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/weft.hpp"

namespace bench {

inline constexpr std::int64_t least_sweep_bytes = 200'000'000;
/// Every operand fits in a buffer of this many bytes.
inline constexpr std::int64_t sweep_buffer_bytes = std::int64_t{1} << 30;

/// One operand's layout, counted in elements. An axis along which it broadcasts has stride 0.
struct OperandLayout {
  weft::DType dtype;
  weft::Dims strides;
  /// The offsets, in an aligned buffer, of the first element and of the end of the last.
  std::int64_t first;
  std::int64_t end;
};

struct RandomLayout {
  /// Layouts take turns at being permuted, misaligned, short in their rows, or left to chance.
  RandomLayout(std::uint64_t seed, int number);

  weft::View view(int operand, void* buffer) const;

  /// Whether two operands' axes are in different orders in memory.
  bool is_permuted() const;
  /// Whether some operand has a row that does not start at a multiple of 16 bytes.
  bool is_misaligned() const;
  /// Whether the axis that is innermost in the output has fewer than 8 elements.
  bool has_short_rows() const;
  std::string describe() const;

  weft::Dims shape;
  /// The output, and one input or two.
  std::vector<OperandLayout> operands;
};

/// Returns the axes along which an operand's address changes, with the shortest stride first.
std::vector<int> memory_order(const OperandLayout& operand);

}  // namespace bench
