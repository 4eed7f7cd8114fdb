// One call over many sets of operands. docs/lists.md has the rules.
#pragma once

#include <vector>

#include "weft/operands.hpp"

namespace weft {
namespace detail {

Operand list_of(std::vector<View> views);

}  // namespace detail

/// One operand that has a view for each set. It keeps a copy of the views, which are of one dtype.
template <detail::RangeOf<View> Views>
detail::Marked<Operand, detail::has_lists> each(const Views& views) {
  return {detail::list_of({std::begin(views), std::end(views)})};
}

}  // namespace weft
