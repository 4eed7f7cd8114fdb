// Splits axes until a graph's reshapes only add or drop axes of extent 1.
//
// A group norm reduces [N, G, C / G * H * W], and scales [N, C, H, W] by a weight for each channel.
// No strides give that weight the first shape, so work across the reshape goes through memory. With
// both shapes written as [N, G, C / G, H, W], there is no reshape left to cross.
#pragma once

#include <optional>

#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {

/// Returns nothing if no shapes serve both sides of some reshape, as for [2, 3] and [3, 2].
std::optional<ShapedGraph> with_split_axes(const ShapedGraph& given);

}  // namespace weft::detail::fusion
