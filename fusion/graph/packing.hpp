// Packs and unpacks elements with a graph's ordinary views and pointwise operations. So no
// scheduler or kernel of a fusion knows of anything smaller than a byte.
#pragma once

#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {

/// Returns the unsigned integers of `bits` that each hold several neighbours of `x` along `axis`,
/// the earliest in the lowest bits. The extent there must be a multiple of their number.
Value pack_along(const Value& x, int axis, int bits);
/// Returns the narrower elements that each one of `x` holds, as neighbours along `axis`.
Value unpack_along(const Value& x, int axis, DType dtype);

/// Returns a graph whose inputs and outputs are bytes, wherever these operands are packed.
/// `byte_inputs` are the inputs in that form.
ShapedGraph with_bytes_for_packed(const Graph& graph, const Outputs& outputs, const Inputs& inputs,
                                  const Inputs& byte_inputs);

}  // namespace weft::detail::fusion
