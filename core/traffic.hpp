// Counts the bytes that one kernel moves between memory and the chip. An element that several
// views share is read once, since the second read comes from the cache.
#pragma once

#include <span>
#include <vector>

#include "weft/operands.hpp"

namespace weft::detail {

class Traffic {
 public:
  /// Views that have no memory can overlap only if they are given the same `buffer`.
  void read(const Operand& input, int buffer);
  void write(const Operand& output, int buffer);
  /// Counts reads of so many `elements` at unknown places within `source`.
  void gather(const View& source, i64 elements, int buffer);

  /// This is exact for views that are apart, are shifts of one another, or together fill the memory
  /// that they span. For other overlaps it is an upper bound.
  i64 bytes() const;

 private:
  struct Read {
    int buffer;
    /// The span's first byte and the one after its last.
    i64 begin;
    i64 end;
    /// The stride in bytes and the extent of each axis, the nearest first. The first is the bytes
    /// of an element.
    std::vector<std::pair<i64, i64>> axes;
    /// A gather reads no more than this.
    i64 most_bytes;
  };

  void add(const View& view, int buffer, i64 most_elements);
  void add_selectors(const Operand& operand, int buffer);
  static i64 bytes_of_shifts(std::span<const Read> reads);

  std::vector<Read> reads_;
  i64 written_ = 0;
};

/// Returns the traffic of a call that is one pass over its operands.
i64 bytes_moved(const Outputs& outputs, const Inputs& inputs);

}  // namespace weft::detail
