// Which features of a call have met which ways of a kernel.
#pragma once

#include <set>

#include "tests/differential/placement.hpp"
#include "tests/support/plans.hpp"

namespace test::fuzz {

enum class Feature : std::uint8_t {
  lambda,
  source_text,
  fusion,
  boolean,
  signed_integer,
  unsigned_integer,
  fp8,
  half,
  single,
  wide_float,
  complex,
  packed,
  negative_stride,
  stepped,
  broadcast,
  gather,
  scatter,
  flags,
  counts,
  list,
  random,
  position,
  /// A position or a draw that counts along the rows from multiples of 4, which share their work.
  counts_in_groups,
  several_outputs,
  in_place,
  prepared,
  count,
};

inline bool is_positional(Feature feature) {
  return feature >= Feature::random && feature <= Feature::counts_in_groups;
}

using Pair = std::pair<Way, Feature>;
using Pairs = std::set<Pair>;

/// Those of each kernel in `plan`. A feature counts only for a kernel that has an operand with it.
Pairs pairs_in(const Case& made, const Placement& placement, const weft::Plan& plan);

/// All that weft can do on this target.
Pairs valid_pairs(const weft::Target& target);

std::string name_of(Pair pair);
/// A table of ways and features.
std::string report(const Pairs& reached, const Pairs& valid);

}  // namespace test::fuzz
