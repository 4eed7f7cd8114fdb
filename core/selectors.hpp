// The tensors that index or mask an operand, from the user's call to a kernel's arguments.
#pragma once

#include <span>

#include "core/problem.hpp"

namespace weft::detail {

/// An operand may have an index, a flag, and a count with its positions.
inline constexpr int max_operand_selectors = 4;

struct Selector {
  /// A count is followed by the positions that it is compared with, which are a view's offsets.
  enum class Kind : u8 { index, flag, count, position };

  Kind kind;
  /// The selector's elements. This view broadcasts to the operand's.
  View view;
  /// The extent and stride of the axis that an index picks from. In the operand's view that axis is
  /// replaced by the index's axes, which have strides of 0 and a bit each in `axes`.
  i64 extent = 0;
  i64 stride = 0;
  u32 axes = 0;
};

/// Returns the flags that tell a kernel how to read a selector of this type.
u32 integer_flags(DType dtype);

bool any_is_accumulated(const Outputs& outputs);

/// Returns the operand's index, or null if the operand is not indexed.
const Selector* index_of(const Operand& operand);

/// Returns all that an operand may touch. For an indexed one, that is the view that it picks from.
View reachable_view(const Operand& operand);

bool any_has_selectors(const Call& call);

/// Adds the call's selectors to a problem that already has its other operands. For each of the
/// problem's axes, `given_axes` has the axis of its shape that it came from, or -1.
void add_selectors(const Call& call, std::span<const int> given_axes, Problem& problem);

/// Returns the index that moves an operand, or null.
const ProblemOperand* mover_of(const Problem& problem, const ProblemOperand& operand);

/// Returns whether a step along `axis` leads to another element, by a stride or through an index.
bool varies_along(const Problem& problem, const ProblemOperand& operand, int axis);

/// Returns whether the elements of a row are selected one by one.
bool selects_within_rows(const Problem& problem);

/// Returns whether some selector is a flag or a count.
bool is_masked(const Problem& problem);

}  // namespace weft::detail
