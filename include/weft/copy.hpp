#pragma once

#include "weft/stream.hpp"
#include "weft/view.hpp"

namespace weft {

/// Copies `from` to `to`, which have one dtype and one shape and may be on any two devices. It
/// comes after the stream's earlier work, and before its later work. Views with the same strides
/// and no gaps take one transfer. Other views on different devices are staged, and the call waits.
void copy(const Stream& stream, const View& to, const View& from);

}  // namespace weft
