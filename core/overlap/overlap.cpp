#include "core/overlap/overlap.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/overlap/bounded_sum.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

void add_terms(Terms& terms, const Footprint& footprint) {
  for (std::size_t axis = 0; axis < footprint.extents.size(); ++axis) {
    terms.push_back(Term{std::abs(footprint.operand.strides[axis]), footprint.extents[axis] - 1});
  }
}

/// Two positions coincide if a nonzero difference between them has offset 0. Take the last axis
/// on which they differ: there the difference is positive, and on earlier ones it has either sign.
Answer overlaps_itself(const Footprint& footprint, i64& budget) {
  Terms earlier;
  i64 earlier_reach = 0;
  for (std::size_t axis = 0; axis < footprint.extents.size(); ++axis) {
    const i64 step = std::abs(footprint.operand.strides[axis]);
    const i64 most = footprint.extents[axis] - 1;
    if (step <= earlier_reach) {
      Terms terms = earlier;
      terms.push_back(Term{step, most - 1});
      const Answer answer = can_sum_into(terms, earlier_reach - step, earlier_reach - step, budget);
      if (answer != Answer::no) {
        return answer;
      }
    }
    earlier.push_back(Term{step, 2 * most});
    earlier_reach += step * most;
  }
  return Answer::no;
}

/// Counts up from the lowest element of `a` and down from the highest of `b`, until they meet.
Answer overlaps(const Footprint& first, const Footprint& second, i64& budget) {
  const ProblemOperand& a = first.operand;
  const ProblemOperand& b = second.operand;
  const u64 a_first = a.address() + a.range.lowest;
  const u64 b_last = b.address() + b.range.highest;
  if (b_last + size_of(b.dtype) <= a_first ||
      a.address() + a.range.highest + size_of(a.dtype) <= b.address() + b.range.lowest) {
    return Answer::no;
  }
  Terms terms;
  add_terms(terms, first);
  add_terms(terms, second);
  const auto distance = static_cast<i64>(b_last - a_first);
  return can_sum_into(terms, distance - (size_of(a.dtype) - 1), distance + (size_of(b.dtype) - 1),
                      budget);
}

[[noreturn]] void refuse_overlap(std::string_view call, Answer answer, const ProblemOperand& output,
                                 const ProblemOperand& other) {
  const std::string other_label = &output == &other ? "itself" : other.label();
  if (answer == Answer::too_hard) {
    refuse(call,
           "{} may overlap {}: their strides interleave too finely to decide within the work bound",
           output.label(), other_label);
  }
  refuse(call, "{} overlaps {}{}", output.label(), other_label,
         other.use == Use::input ? ", and is not exactly the same view" : "");
}

bool same_elements(const Problem& problem, const ProblemOperand& a, const ProblemOperand& b) {
  return a.has_memory && b.has_memory && a.address() == b.address() &&
         size_of(a.dtype) == size_of(b.dtype) && problem.have_same_strides(a, b);
}

}  // namespace

bool is_also_input(const Problem& problem, const ProblemOperand& output) {
  return std::any_of(
      problem.operands.begin() + problem.outputs, problem.operands.end(),
      [&](const ProblemOperand& input) { return same_elements(problem, output, input); });
}

void OverlapTest::check_itself(const Footprint& output) {
  if (const Answer answer = overlaps_itself(output, budget_); answer != Answer::no) {
    refuse_overlap(call_, answer, output.operand, output.operand);
  }
}

void OverlapTest::check_apart(const Footprint& output, const Footprint& other) {
  if (const Answer answer = overlaps(output, other, budget_); answer != Answer::no) {
    refuse_overlap(call_, answer, output.operand, other.operand);
  }
}

void check_overlap(std::string_view call, const Problem& problem, int output_rank) {
  OverlapTest test(call);
  const std::span<const i64> extents(problem.extents.data(), problem.rank);
  for (int i = 0; i < problem.outputs; ++i) {
    const Footprint output{problem.operands[i], extents.first(output_rank)};
    test.check_itself(output);
    for (int j = i + 1; j < problem.operands.size() && output.operand.has_memory; ++j) {
      const ProblemOperand& other = problem.operands[j];
      if (other.has_memory &&
          (other.use != Use::input || !same_elements(problem, output.operand, other))) {
        test.check_apart(output, {other, extents});
      }
    }
  }
}

}  // namespace weft::detail
