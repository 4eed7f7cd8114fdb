// Writes out the map kernel for one variant, with no decision left to templates. It compiles much
// sooner than MapKernel or TileKernel, which do the same work for lambdas, lists, selectors and
// packed operands.
#pragma once

#include <string>

#include "kernels/map/variant.hpp"

namespace weft::detail {

// These return the text of `weft::detail::FlatMap`, which has the `Arguments` and `run` of the
// template that it stands for. It goes before the user's text, whose macros could otherwise change
// it.

std::string flat_map_along_rows(const MapVariant& variant);
/// Like TileKernel, this kernel takes every layout that can be tiled.
std::string flat_map_in_tiles(const MapVariant& variant);

}  // namespace weft::detail
