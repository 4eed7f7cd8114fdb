#include "tests/support/reductions.hpp"

#include <algorithm>
#include <numeric>

namespace test {
namespace {

bool is_named(const weft::Axes& axes, int axis, int rank) {
  return axes.is_all || std::ranges::count(axes.named, axis) != 0 ||
         std::ranges::count(axes.named, axis - rank) != 0;
}

}  // namespace

weft::Dims kept_shape(const weft::Dims& shape, const weft::Axes& axes) {
  weft::Dims kept;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!is_named(axes, axis, shape.size())) {
      kept.push_back(shape[axis]);
    }
  }
  return kept;
}

std::vector<Group> groups_of(const Arena& arena, const weft::View& input, const weft::Axes& axes) {
  weft::Dims kept_first;
  for (const bool reduced : {false, true}) {
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (is_named(axes, axis, input.rank()) == reduced) {
        kept_first.push_back(axis);
      }
    }
  }
  const Group values = input.size() == 0 ? Group() : arena.initial(input.permute(kept_first));
  const weft::Dims kept = kept_shape(input.shape(), axes);
  std::vector<Group> groups(std::reduce(kept.begin(), kept.end(), 1LL, std::multiplies()));
  auto next = values.begin();
  for (Group& group : groups) {
    const auto end = next + (std::ssize(values) / std::ssize(groups));
    group.assign(std::exchange(next, end), end);
  }
  return groups;
}

void expect_reduced(Arena& arena, const weft::View& output, const weft::View& input,
                    const weft::Axes& axes, const std::function<Number(const Group&)>& function) {
  Group values;
  for (const Group& group : groups_of(arena, input, axes)) {
    std::array<std::byte, 16> element{};
    write_element(output.dtype(), function(group), element.data());
    values.push_back(read_element(output.dtype(), element.data()));
  }
  arena.expect(output, values);
}

Number sum_of(const Group& group) {
  return std::accumulate(group.begin(), group.end(), Number{});
}

Number argmax_of(const Group& group) {
  const auto largest = std::ranges::max_element(group, {}, [](Number x) { return x.real(); });
  return static_cast<Real>(largest - group.begin());
}

}  // namespace test
