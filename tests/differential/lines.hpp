// What the semantics say of the operations along one line.
#pragma once

#include "tests/differential/evaluate.hpp"

namespace test::fuzz {

/// Returns a line of the node from one of its operand, whose dtype is `from`. A sort has one line
/// of all its keys, and only segments have `offsets`.
Elements along_line(const Node& node, DType from, Elements line, const Elements& offsets);

}  // namespace test::fuzz
