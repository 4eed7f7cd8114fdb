// Matches the axes of more work to those of a segment's domain, which is made finer where needed.
#pragma once

#include <optional>

#include "fusion/nest/segment.hpp"

namespace weft::detail::fusion {

/// Makes an axis two, of which the inner has `extent`.
void split_axis(Segment& segment, int axis, i64 extent);

/// Finds a run of the domain's axes for each axis of `shape`. Returns for each axis of the domain
/// the one that it is in, or -1. If the shape has fewer elements, the outermost runs are preferred.
std::optional<std::vector<int>> line_up_in_order(Segment& segment, const Dims& shape);

/// Returns the domain's axes that take the same steps as those of `other` do, which has the same
/// source. So the two read each element together, in whatever orders they give their results.
std::optional<std::vector<int>> line_up_by_steps(Segment& segment, const Segment& other);

}  // namespace weft::detail::fusion
