// Reducers for scans and for segments, each prebuilt and as source text.
#pragma once

#include "tests/support/forms.hpp"

namespace test {

/// Scans h = (2a + 1) h + b in 32 bits that wrap, which any change of order or any lost element
/// would alter. Each result is h plus its count.
std::vector<Form> chain_forms(weft::ScanAxis axis);

/// Gives each segment the sum of a * b in float, plus a quarter of its length.
std::vector<Form> dot_forms(const weft::Segments& ranges);

}  // namespace test
