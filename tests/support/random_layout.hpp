#pragma once

#include "tests/support/arena.hpp"

namespace test {

/// Permuted, padded, stepped, flipped and misaligned, each by chance; an input may also broadcast.
Layout random_layout(Random& random, weft::Dims shape, weft::DType dtype, bool is_input);

}  // namespace test
