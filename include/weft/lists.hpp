// One call over many sets of operands. docs/lists.md has the rules.
#pragma once

#include <vector>

#include "weft/operands.hpp"

namespace weft {
namespace detail {

Operand list_of(std::vector<View> views);

}  // namespace detail

/// Makes a list: one operand with a view for each set. The views are copied, and share one dtype.
template <detail::RangeOf<View> Views>
detail::Marked<Operand, detail::has_lists> each(const Views& views) {
  return {detail::list_of({std::begin(views), std::end(views)})};
}

}  // namespace weft
