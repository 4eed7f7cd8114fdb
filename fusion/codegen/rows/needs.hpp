// What a program asks of its row kernel, whatever the operands. A kernel has a pass over the row
// for each round of reductions, and a last one that stores.
#pragma once

#include "fusion/schedule/program.hpp"
#include "kernels/rows/variant.hpp"

namespace weft::detail::fusion {

/// The reductions that pass through shared memory together have totals of at most these bytes.
inline constexpr int most_exchanged_bytes = 24;

/// The first and the last pass that read each value. It is computed in the first, so that it takes
/// a register for as short a time as can be.
struct Lifetimes {
  explicit Lifetimes(const Program& program);

  std::vector<int> first;
  std::vector<int> last;
  /// The last that would read it if nothing were held.
  std::vector<int> last_unheld;
};

/// The values that the CPU saves in a buffer for its later passes, since they would cost more to
/// compute again than to read back.
struct SavedValues {
  SavedValues(const Program& program, const Lifetimes& lifetimes);

  /// For each instruction, the bytes that an element has in the buffers before its own, or -1.
  std::vector<int> offsets;
  /// The bytes that an element has in all of them.
  int bytes = 0;
};

/// What becomes known with the end of a round of reductions, and is the same all along the row.
struct Round {
  std::vector<int> values;
  /// Its reductions, in groups that meet at one barrier.
  std::vector<std::vector<int>> exchanges;
};

/// One for each phase. The first has no reductions.
std::vector<Round> rounds_of(const Program& program);

RowNeeds needs_of(const Program& program);

}  // namespace weft::detail::fusion
