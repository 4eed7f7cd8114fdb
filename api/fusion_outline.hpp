// A Fusion's graph as plain data, from which Python works out symbolic shapes and a digest.
#pragma once

#include <string>
#include <vector>

#include "weft/fusion.hpp"

namespace weft::detail {

struct OutlineNode {
  /// Such as "slice", "reduce" or "pointwise".
  std::string kind;
  /// The operation's own name, with any text that it depends on.
  std::string name;
  DType dtype;
  std::vector<int> operands;
  /// The members of the operation's struct, in their order there.
  std::vector<i64> attributes;
};

/// Two functions with equal outlines give the same results and the same gradients.
struct Outline {
  std::vector<OutlineNode> nodes;
  std::vector<int> outputs;
};

Outline outline_of(const Fusion& fusion, const Inputs& inputs);

}  // namespace weft::detail
