// The layout sweep's lambdas. They use only whole numbers that every dtype holds exactly, so
// results can be compared for equality.
#pragma once

#include <span>

#include "weft/weft.hpp"

namespace bench {

/// Prepares a map that copies one input, or adds two.
weft::Launch prepare_sum(const weft::Device& device, const weft::View& output,
                         std::span<const weft::View> inputs, const weft::Options& options);

/// Fills a view with numbers from 0 to 99. With no seed it writes 255, which no sum can be.
void fill(const weft::Stream& stream, const weft::View& dense, std::optional<int> seed);

/// Checks the output. It finds each element by plain division, and so shares no indexing code with
/// the map. `scratch` must have a byte for each element.
bool sum_is_right(const weft::Stream& stream, const weft::View& output,
                  std::span<const weft::View> inputs, void* scratch);

}  // namespace bench
