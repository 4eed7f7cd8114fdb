// Orders pieces in rounds. Each round takes the pieces whose inputs are all in memory, and gives
// them one nest, or plain kernels where those are cheaper.
#pragma once

#include <vector>

#include "fusion/merge/plain.hpp"

namespace weft::detail::fusion {

/// These throw `Unfit` where an output would overwrite an input that is still to be read.
PricedSchedule schedule_in_rounds(NestContext& context, std::vector<Piece> pieces);
/// The pieces must need no temporaries of the context's.
PricedSchedule schedule_plainly(NestContext& context, const std::vector<Piece>& pieces);

}  // namespace weft::detail::fusion
