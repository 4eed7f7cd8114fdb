// Rewrites of a graph for one call's shapes, which keep its values and let better kernels serve.
#pragma once

#include "fusion/nest/context.hpp"

namespace weft::detail::fusion {

/// No team of threads shares a longer reduction than this.
inline constexpr i64 longest_team_reduction = 16384;

/// Makes all the rewrites that pay. Returns whether there were any.
bool rewrite(NestContext& context);

/// Whether a reduction can be done on parts of its elements, and then again on those results.
bool can_reduce_in_parts(const NestContext& context, int reduction);
/// Adds the reduction that each part needs. That is a sum for a mean.
int add_partial(NestContext& context, int reduction);
/// Makes a reduction's node the result that follows from the node `parts`.
void finish_from_parts(NestContext& context, int reduction, int parts);

}  // namespace weft::detail::fusion
