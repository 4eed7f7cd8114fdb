// The sweep's lambdas. All of its values are whole numbers that every dtype holds exactly.
#pragma once

#include <span>

#include "weft/weft.hpp"

namespace bench {

/// The one input, or the sum of two.
weft::Launch prepare_sum(const weft::Device& device, const weft::View& output,
                         std::span<const weft::View> inputs, const weft::Options& options);

/// From 0 to 99, or with no seed all 255, which no sum gives.
void fill(const weft::Stream& stream, const weft::View& dense, std::optional<int> seed);

/// Finds each element by plain division, and so shares nothing with what it checks. `scratch` has
/// a byte for each.
bool sum_is_right(const weft::Stream& stream, const weft::View& output,
                  std::span<const weft::View> inputs, void* scratch);

}  // namespace bench
