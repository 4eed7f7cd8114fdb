// What the semantics say of a reduction of one group of elements.
#pragma once

#include "tests/differential/element.hpp"

namespace test::fuzz {

/// The elements are of dtype `from`, in their row-major order.
Element reduced(const Node& node, DType from, std::span<const Element> group);

/// Returns the sum of the elements before each one, and then that of them all.
std::vector<Element> running_sums(DType dtype, DType from, std::span<const Element> line);

}  // namespace test::fuzz
