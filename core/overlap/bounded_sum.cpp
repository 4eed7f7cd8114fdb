#include "core/overlap/bounded_sum.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace weft::detail {
namespace {

/// Sorts the terms, largest step first, and joins those that fill each other's gaps.
void simplify(Terms& terms) {
  std::sort(terms.begin(), terms.end(), [](Term a, Term b) { return a.step > b.step; });
  for (int small = terms.size() - 1; small >= 0; --small) {
    if (terms[small].step == 0 || terms[small].most == 0) {
      terms.erase(small);
      continue;
    }
    for (int large = small - 1; large >= 0; --large) {
      const i64 ratio = terms[large].step / terms[small].step;
      if (terms[large].step % terms[small].step == 0 && terms[small].most >= ratio - 1) {
        terms[small].most += ratio * terms[large].most;
        terms.erase(large);
        --small;
      }
    }
  }
}

class Search {
 public:
  Search(const Terms& terms, i64& budget) : terms_(terms), budget_(budget) {
    for (int i = terms.size() - 1; i >= 0; --i) {
      reach_[i] = reach_[i + 1] + (terms[i].step * terms[i].most);
    }
  }

  /// Decides whether the terms from `first` on can add up to a value from `low` to `high`.
  Answer solve(int first, i64 low, i64 high) {
    if (high < 0 || low > reach_[first]) {
      return Answer::no;
    }
    if (low <= 0) {
      return Answer::yes;
    }
    if (falls_in_gap(first, low, high)) {
      return Answer::no;
    }
    const Term term = terms_[first];
    const i64 fewest = std::max<i64>(0, (low - reach_[first + 1] + term.step - 1) / term.step);
    for (i64 times = std::min(term.most, high / term.step); times >= fewest; --times) {
      if (--budget_ < 0) {
        return Answer::too_hard;
      }
      const Answer answer = solve(first + 1, low - (times * term.step), high - (times * term.step));
      if (answer != Answer::no) {
        return answer;
      }
    }
    return Answer::no;
  }

 private:
  /// The large terms give only multiples of their common divisor. The small ones may be unable to
  /// reach the range from any such multiple.
  bool falls_in_gap(int first, i64 low, i64 high) const {
    i64 divisor = 0;
    for (int last = first; last < terms_.size(); ++last) {
      divisor = std::gcd(divisor, terms_[last].step);
      if (high - (high % divisor) + reach_[last + 1] < low) {
        return true;
      }
    }
    return false;
  }

  const Terms& terms_;
  i64& budget_;
  /// The largest sum of the terms from each position on.
  std::array<i64, (2 * max_rank) + 1> reach_{};
};

}  // namespace

Answer can_sum_into(Terms terms, i64 low, i64 high, i64& budget) {
  simplify(terms);
  return Search(terms, budget).solve(0, low, high);
}

}  // namespace weft::detail
