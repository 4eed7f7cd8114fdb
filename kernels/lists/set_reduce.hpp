#pragma once

#include "kernels/reduce/work.hpp"

namespace weft::detail {

/// Makes the work that reduces each set of a call's lists by itself. An output has an element for
/// each set, or is a list of single elements.
WorkPointer reduce_each_set(const ReduceProvider& provider, const Request& request);

}  // namespace weft::detail
