// What a framework's autograd keeps between a Fusion's call and that of its backward.
// fusion/graph/gradients/saved.hpp says what statistics are.
#pragma once

#include "weft/fusion.hpp"

namespace weft::detail {

/// Each has a bit for every item that the wanted gradients read.
struct Savable {
  u32 inputs;
  u32 statistics;
};

Savable savable_for(const Fusion& fusion, const Inputs& inputs, u32 wanted);

/// Returns a function that gives some statistics after the results of `fusion`. With `is_backward`,
/// it is instead the backward function that takes them after its cotangents.
Fusion with_statistics(const Fusion& fusion, int inputs, u32 statistics, bool is_backward);

}  // namespace weft::detail
