// The tensors that index or mask an operand, from the user's call to a kernel's arguments.
#pragma once

#include <span>

#include "core/problem.hpp"

namespace weft::detail {

/// An index, a flag and a count of rows.
inline constexpr int max_operand_selectors = 4;

struct Selector {
  /// A count is followed by the positions that it is compared with, which are a view's offsets.
  enum class Kind : u8 { index, flag, count, position };

  Kind kind;
  /// It broadcasts to the operand's view.
  View view;
  /// Of the axis that an index picks from. In the operand's view, `axes` with strides of 0 stand in
  /// its place.
  i64 extent = 0;
  i64 stride = 0;
  u32 axes = 0;
};

/// Null if it is not indexed.
const Selector* index_of(const Operand& operand);

/// All that an operand may touch: for an indexed one, the view that it picks from.
View reachable_view(const Operand& operand);

bool any_has_selectors(const Call& call);

/// Once the problem has the call's other operands. For each of its axes, `given_axes` has that of
/// its shape, or -1.
void add_selectors(const Call& call, std::span<const int> given_axes, Problem& problem);

/// The selector that moves an operand, or null.
const ProblemOperand* mover_of(const Problem& problem, const ProblemOperand& operand);

/// Whether a step along `axis` leads to another element, by a stride or through an index.
bool varies_along(const Problem& problem, const ProblemOperand& operand, int axis);

/// Whether the elements of a row are selected one by one.
bool selects_within_rows(const Problem& problem);

/// Whether some selector is a flag or a count.
bool is_masked(const Problem& problem);

}  // namespace weft::detail
