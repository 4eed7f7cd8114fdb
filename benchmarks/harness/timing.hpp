// The benchmarks time their calls as the examples do, against a copy.
#pragma once

#include <string>
#include <vector>

#include "examples/support/timing.hpp"

namespace bench {

using examples::CopyBaseline;
using examples::Timing;

/// Describes shares of copy speed: their median, the least, and how many are under `aim`.
std::string summarise_shares(std::vector<double> shares, double aim);

}  // namespace bench
