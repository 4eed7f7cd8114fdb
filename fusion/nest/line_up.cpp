#include "fusion/nest/line_up.hpp"

#include <algorithm>

namespace weft::detail::fusion {
namespace {

Dims with_inserted(const Dims& given, int place, i64 item) {
  std::vector<i64> items(given.begin(), given.end());
  items.insert(items.begin() + place, item);
  return items;
}

/// No piece has the new axis yet.
void add_axis_after(Segment& segment, int axis, i64 extent, i64 step) {
  segment.domain = with_inserted(segment.domain, axis + 1, extent);
  if (!segment.steps.empty()) {
    segment.steps = with_inserted(segment.steps, axis + 1, step);
  }
  for (Piece& piece : segment.pieces) {
    std::ranges::for_each(piece.axes, [&](int& own) { own += own > axis ? 1 : 0; });
  }
}

int axis_with_step(const Segment& segment, i64 step) {
  const auto* found = std::ranges::find(segment.steps, step);
  return found == segment.steps.end() ? -1 : static_cast<int>(found - segment.steps.begin());
}

/// Splits any axis whose steps pass `distance`, so that an axis ends there. Returns whether it can.
bool cut_at(Segment& segment, i64 distance) {
  for (int axis = 0; axis < segment.domain.size(); ++axis) {
    const i64 step = segment.steps[axis];
    if (step < distance && distance < step * segment.domain[axis]) {
      if (distance % step != 0 || segment.domain[axis] % (distance / step) != 0 ||
          segment.domain.size() == max_rank) {
        return false;
      }
      split_axis(segment, axis, distance / step);
      return true;
    }
  }
  return true;
}

/// Two results that pack pairs along different axes each have an axis of 2 that the other lacks.
int add_axis_of_pairs(Segment& segment, i64 step) {
  const int outer = axis_with_step(segment, 2 * step);
  if (outer < 0 || segment.is_extended || segment.domain.size() == max_rank) {
    return -1;
  }
  add_axis_after(segment, outer, 2, step);
  segment.is_extended = true;
  return outer + 1;
}

}  // namespace

void split_axis(Segment& segment, int axis, i64 extent) {
  add_axis_after(segment, axis, extent, segment.steps.empty() ? 0 : segment.steps[axis]);
  segment.domain[axis] /= extent;
  if (!segment.steps.empty()) {
    segment.steps[axis] *= extent;
  }
  for (Piece& piece : segment.pieces) {
    if (const auto own = std::ranges::find(piece.axes, axis); own != piece.axes.end()) {
      piece.axes.insert(own + 1, axis + 1);
    }
  }
  for (Rider& rider : segment.riders) {
    rider.axes = (rider.axes & ((2U << axis) - 1)) | (rider.axes >> axis << (axis + 1));
  }
}

std::optional<std::vector<int>> line_up_in_order(Segment& segment, const Dims& shape) {
  const bool is_whole = BufferLayout(shape).size() == BufferLayout(segment.domain).size();
  std::vector<int> owners;
  for (int axis = 0; axis < shape.size(); ++axis) {
    for (i64 rest = shape[axis]; rest != 1;) {
      const auto next = static_cast<int>(owners.size());
      if (next == segment.domain.size()) {
        return std::nullopt;
      }
      if (is_whole && segment.domain[next] > rest && segment.domain[next] % rest == 0 &&
          segment.domain.size() < max_rank) {
        split_axis(segment, next, segment.domain[next] / rest);
      }
      const bool fits = rest % segment.domain[next] == 0;
      owners.push_back(fits ? axis : -1);
      rest /= fits ? segment.domain[next] : 1;
    }
  }
  owners.resize(segment.domain.size(), -1);
  return owners;
}

std::optional<std::vector<int>> line_up_by_steps(Segment& segment, const Segment& other) {
  // Axes are known by their steps until the last is found, since splitting renumbers them.
  std::vector<i64> steps;
  for (int own = other.domain.size() - 1; own >= 0; --own) {
    const i64 end = other.steps[own] * other.domain[own];
    if (!cut_at(segment, other.steps[own]) || !cut_at(segment, end)) {
      return std::nullopt;
    }
    for (i64 step = other.steps[own]; step != end;) {
      int axis = axis_with_step(segment, step);
      axis = axis < 0 ? add_axis_of_pairs(segment, step) : axis;
      if (axis < 0 || step * segment.domain[axis] > end) {
        return std::nullopt;
      }
      steps.insert(steps.begin(), step);
      step *= segment.domain[axis];
    }
  }
  std::vector<int> axes(steps.size());
  std::ranges::transform(steps, axes.begin(),
                         [&](i64 step) { return axis_with_step(segment, step); });
  return axes;
}

}  // namespace weft::detail::fusion
