// Writes the code by which a GPU's thread finds its row, and its own elements of that row.
//
// A team of threads in each block of a cluster shares a row. The thread of rank r takes steps r,
// r + ranks and so on, where a step is one vector or one of the elements left over at the ends. It
// works on a chunk of `slots` steps at a time.
#pragma once

#include "fusion/codegen/rows/kernel.hpp"
#include "kernels/common/access_writer.hpp"

namespace weft::detail::fusion {

class RowPlaces {
 public:
  explicit RowPlaces(const Kernel& kernel) : kernel_(kernel), variant_(kernel.variant) {}

  /// Returns the type of the kernel's one parameter, which is called `arguments`.
  std::string arguments_type() const;
  /// Writes the start of the kernel. That defines `rank`, `length` and `selection`, among others.
  void find_row(LineWriter& writer) const;

  int lanes(LaneSet set) const;
  int slots(LaneSet set) const;

  /// Returns the head of a loop over chunks, which counts in `first_slot`.
  std::string chunk_loop(LaneSet set) const;
  /// Returns the condition that the thread has a step for the variable `slot`.
  std::string has_slot(LaneSet set) const;
  /// Returns the position in the row of that step's first element.
  std::string element(LaneSet set) const;
  /// Returns where an operand has that step or, for `LaneSet::row`, its value for the row.
  PlaceText place(int operand, LaneSet set) const;

 private:
  int ranks() const { return variant_.team * variant_.cluster; }
  int addresses() const { return variant_.operands.size() + variant_.selectors; }
  std::string step(std::string_view slot) const;
  void advance_row(LineWriter& writer, std::string_view steps, std::string_view axis) const;
  void enter_kept_axes(LineWriter& writer) const;
  void select(LineWriter& writer) const;

  const Kernel& kernel_;
  const RowVariant& variant_;
};

}  // namespace weft::detail::fusion
