// Views whose spans are apart share nothing. But the columns of a matrix all span nearly the whole
// of it, and are told apart by their addresses modulo the length of a row. So a crowd of spans that
// meet is compared modulo whichever of its strides separates it best.
#include "core/lists/span_pairs.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace weft::detail {
namespace {

/// Up to this many views, trying every pair is quicker than looking for a period.
constexpr std::size_t small_crowd = 8;
/// The periods that are tried are the strides of this many views, spread over the crowd.
constexpr std::size_t sampled_views = 4;

struct Interval {
  u64 begin;
  u64 end;
  const ViewSpan* span;
};

using Intervals = std::vector<Interval>;

/// Returns where the crowd's bytes lie modulo `period`, sorted. An interval that wraps becomes two.
Intervals residues_of(std::span<const ViewSpan> crowd, u64 period) {
  Intervals intervals;
  for (const ViewSpan& span : crowd) {
    const View& view = *span.view;
    const int size = size_of(view.dtype());
    u64 width = size;
    for (int axis = 0; axis < view.rank(); ++axis) {
      const u64 steps = view.shape()[axis] - 1;
      width += steps == 0 ? 0 : steps * (std::abs(view.strides()[axis]) * size % period);
    }
    const u64 begin = span.begin % period;
    intervals.push_back({begin, begin + width, &span});
    if (begin + width > period) {
      intervals.push_back({0, begin + width - period, &span});
    }
  }
  std::ranges::sort(intervals, {}, &Interval::begin);
  return intervals;
}

u64 count_meetings(const Intervals& intervals) {
  u64 meetings = 0;
  for (auto one = intervals.begin(); one != intervals.end(); ++one) {
    meetings +=
        std::ranges::lower_bound(one, intervals.end(), one->end, {}, &Interval::begin) - one;
  }
  return meetings;
}

Intervals best_intervals(std::span<const ViewSpan> crowd) {
  Intervals best;
  for (const ViewSpan& span : crowd) {
    best.push_back({span.begin, span.end, &span});
  }
  u64 fewest = count_meetings(best);
  std::vector<u64> tried = {0};
  for (std::size_t sample = 0; sample < sampled_views && fewest > small_crowd * crowd.size();
       ++sample) {
    const View& view = *crowd[sample * crowd.size() / sampled_views].view;
    for (int axis = 0; axis < view.rank(); ++axis) {
      const u64 period =
          view.shape()[axis] == 1 ? 0 : std::abs(view.strides()[axis]) * size_of(view.dtype());
      if (std::ranges::count(tried, period) != 0) {
        continue;
      }
      tried.push_back(period);
      Intervals candidate = residues_of(crowd, period);
      if (const u64 meetings = count_meetings(candidate); meetings < fewest) {
        fewest = meetings;
        best = std::move(candidate);
      }
    }
  }
  return best;
}

/// Visits the pairs whose intervals meet. Inputs may overlap each other, so such pairs are skipped.
template <class Visitor>
void sweep(const Intervals& intervals, const Visitor& visit) {
  Intervals open_outputs;
  Intervals open_inputs;
  for (const Interval& interval : intervals) {
    const ViewSpan& span = *interval.span;
    const bool is_output = span.name.use == Use::output;
    const auto compare_with = [&](Intervals& open) {
      std::erase_if(open, [&](const Interval& other) { return other.end <= interval.begin; });
      for (const Interval& earlier : open) {
        const ViewSpan& other = *earlier.span;
        if (&other != &span && other.begin < span.end && span.begin < other.end) {
          other.name.use == Use::output ? visit(other, span) : visit(span, other);
        }
      }
    };
    compare_with(open_outputs);
    if (is_output) {
      compare_with(open_inputs);
    }
    (is_output ? open_outputs : open_inputs).push_back(interval);
  }
}

}  // namespace

void for_each_near_pair(std::span<const ViewSpan> spans,
                        const std::function<void(const ViewSpan&, const ViewSpan&)>& visit) {
  for (auto first = spans.begin(); first != spans.end();) {
    auto last = first + 1;
    for (u64 end = first->end; last != spans.end() && last->begin < end; ++last) {
      end = std::max(end, last->end);
    }
    if (last - first > 1) {
      sweep(best_intervals({first, last}), visit);
    }
    first = last;
  }
}

}  // namespace weft::detail
