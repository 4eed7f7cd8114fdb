// Cuts a map with transposed operands into panels, which are rectangles of its first two axes that
// fit the second-level cache. The transposed operands of a panel are turned in a buffer, and the
// rest of its work is a map along rows. So memory sees long runs of every operand.
#pragma once

#include <functional>

#include "core/problem.hpp"
#include "kernels/cpu/block_copy.hpp"

namespace weft::detail::host {

class Panels {
 public:
  /// Returns whether a problem that is transposed along its axis 1 is large enough for panels, and
  /// has operands that they can take.
  static bool suit(const Problem& problem);

  /// Makes panels that are small enough for each of `threads` to have some.
  Panels(const Problem& problem, i64 threads);

  i64 count() const { return count_; }
  /// Returns a bit for each operand that goes through a buffer.
  u64 buffered() const { return buffered_; }

  /// Calls `map` for each panel from `first` up to `end`, with a problem of two axes in which no
  /// operand is transposed.
  void run(i64 first, i64 end, const std::function<void(const Problem&)>& map) const;

 private:
  bool is_buffered(int operand) const { return (buffered_ >> operand & 1) != 0; }
  /// Gives `panel` the extents and the addresses in memory of panel `index`.
  void locate(i64 index, Problem& panel) const;

  const Problem& problem_;
  u64 buffered_ = 0;
  Block full_{};
  i64 count_ = 1;
};

}  // namespace weft::detail::host
