#pragma once

#include <span>
#include <string_view>

#include "core/problem.hpp"

namespace weft::detail {

/// An operand, with the extents that go with its strides.
struct Footprint {
  const ProblemOperand& operand;
  std::span<const i64> extents;
};

/// Refuses operands that share a byte. One object serves a whole call, to bound the call's work.
class OverlapTest {
 public:
  explicit OverlapTest(std::string_view call) : call_(call) {}

  void check_itself(const Footprint& output);
  void check_apart(const Footprint& output, const Footprint& other);

 private:
  std::string_view call_;
  /// The trials that are left. All of them take some tens of milliseconds.
  i64 budget_ = 200'000;
};

/// Refuses any byte that an output shares with itself or another operand, unless that operand is
/// an input with exactly the output's elements. The outputs lie along the first `output_rank` axes.
void check_overlap(std::string_view call, const Problem& problem, int output_rank);

/// Returns whether some input has exactly this output's elements.
bool is_also_input(const Problem& problem, const ProblemOperand& output);

}  // namespace weft::detail
