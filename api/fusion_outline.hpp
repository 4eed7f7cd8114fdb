// What Python needs to know of a Fusion's graph. From the outline, which is that graph as plain
// data, it works out symbolic shapes and a digest.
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

/// Returns a bit for each input that must be saved for the gradients of those in `wanted`.
u32 inputs_to_save(const Fusion& fusion, const Inputs& inputs, u32 wanted);

}  // namespace weft::detail
