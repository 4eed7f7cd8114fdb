// Writes out the map kernel for one variant, with no decision left to templates. It compiles in
// half the time of MapKernel, which does the same work for lambdas, lists, selectors and packed
// operands.
#pragma once

#include <string>

#include "kernels/map/variant.hpp"

namespace weft::detail {

/// Returns the text of `weft::detail::FlatMap`, which has MapKernel's `Arguments` and `run`. It
/// goes before the user's text, whose macros could otherwise change it.
std::string flat_map_kernel(const MapVariant& variant);

}  // namespace weft::detail
