// Turns a fusion's outputs into pieces. The last joins and views of each are undone, so that their
// parts are stored straight to their places.
#pragma once

#include <span>

#include "fusion/nest/segment.hpp"

namespace weft::detail::fusion {

std::vector<Piece> pieces_of_outputs(NestContext& context);

/// Goes further for small outputs, through pads and through reshapes that strides cannot undo. A
/// block's scale is then stored by the threads that find it, whatever its layout. Throws `Unfit` if
/// there is no such pad.
std::vector<Piece> pieces_in_boxes(NestContext& context);

bool has_boxes(std::span<const Piece> pieces);

}  // namespace weft::detail::fusion
