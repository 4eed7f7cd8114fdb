// Rearranges a problem's axes. A range of them runs from `first` up to `end`, and `leader` is the
// operand whose strides decide.
#pragma once

#include "core/problem.hpp"

namespace weft::detail {

using AxisList = InlineVector<int, max_rank>;

/// Orders strides by size, with a broadcast after all others.
inline u64 distance_of(i64 stride) {
  return static_cast<u64>(stride < 0 ? -stride : stride) - 1;
}

void swap_axes(Problem& problem, int a, int b);
void drop_unit_axes(Problem& problem);
void turn_forwards(Problem& problem, int first, int end, int leader);
void sort_axes(Problem& problem, int first, int end, int leader);

/// Merges neighbouring axes wherever every operand allows, and returns the range's new end.
int merge_axes(Problem& problem, int first, int end);

}  // namespace weft::detail
