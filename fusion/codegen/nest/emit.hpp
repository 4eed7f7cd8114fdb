// Writes a nest as source text, which calls weft/device/nest/.
#pragma once

#include <span>

#include "fusion/nest/tiling.hpp"

namespace weft::detail::fusion {

/// Returns the threads in each block of the nest that has these segments.
int block_threads_for(std::span<const TiledSegment* const> segments);
/// Returns the parts that a segment leaves for each of its riders.
i64 parts_left_by(const ThreadWork& work, int block_threads);

/// Makes the stage of one nest. A tail must follow its segment. Throws `Unfit` if they do not fit
/// in one kernel. A reversed nest starts at the end of memory, which an earlier kernel has left in
/// the cache.
Stage emit_nest(const NestContext& context, std::span<const TiledSegment* const> segments,
                bool is_reversed);

}  // namespace weft::detail::fusion
