// Gives an operation that is made of others a derivative of its own.
#pragma once

#include "weft/value_functions.hpp"

namespace weft::detail {

/// Returns `result`, whose gradient now goes only to the `arguments` that it is a pointwise
/// function of. `derivatives` has one for each of them, where a bool stands for 1 or 0.
Value with_derivatives(const Value& result, const Values& arguments, const Values& derivatives);

}  // namespace weft::detail
