// Operands whose elements are chosen by tensors on the device. docs/selection.md has the rules.
#pragma once

#include "weft/operands.hpp"

namespace weft {
namespace detail {

Operand with_indices(const View& view, int axis, const View& indices);
Operand with_flags(const Operand& output, const View& flags);
Operand with_counts(const Operand& output, int axis, const View& counts);
Operand as_accumulated(const Operand& output);
Operand as_whole(const View& view);

template <class Item>
using Selected = Marked<Operand, traits_of<Item> | has_selectors>;

}  // namespace detail

/// NumPy's `take(view, indices, axis)`: a gather in `in`, and a scatter in `out`. Where an index is
/// out of range, nothing is written.
inline detail::Selected<View> indexed(const View& view, int axis, const View& indices) {
  return {detail::with_indices(view, axis, indices)};
}

/// Makes an output that is written only where `flags`, which broadcasts to it, is not 0.
template <std::convertible_to<Operand> Output>
detail::Selected<Output> masked(const Output& output, const View& flags) {
  return {detail::with_flags(output, flags)};
}

/// Makes an output that is written only at the first `counts` positions along `axis`. `counts`
/// broadcasts to the axes before that one.
template <std::convertible_to<Operand> Output>
detail::Selected<Output> masked_rows(const Output& output, int axis, const View& counts) {
  return {detail::with_counts(output, axis, counts)};
}

/// Makes an input of a lambda or of source text that is not broadcast. Each call of the function
/// gets all of it as a `weft::Whole`, and reads whichever elements it wants.
inline detail::Marked<Operand, 0> whole(const View& view) {
  return {detail::as_whole(view)};
}

/// Makes an output that results are added to. With `indexed`, each duplicate of an index counts.
template <std::convertible_to<Operand> Output>
detail::Marked<Operand, detail::traits_of<Output>> accumulated(const Output& output) {
  return {detail::as_accumulated(output)};
}

}  // namespace weft
