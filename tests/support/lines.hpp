// References for work along one axis.
#pragma once

#include "kernels/common/choices.hpp"
#include "tests/support/reductions.hpp"

namespace test {

/// Takes the paths of long lines at small sizes.
inline constexpr weft::detail::Forced fine_lines{.lines = {.splits_finely = true},
                                                 .thread_elements = 1};

/// Returns the initial values of each line along `axis`, in the row-major order of the other axes.
inline std::vector<Group> lines_of(const Arena& arena, const weft::View& input, int axis) {
  return groups_of(arena, input, weft::axes(axis));
}

/// Expects `line(i)` in the output's line number i along `axis`.
inline void expect_lines(Arena& arena, const weft::View& output, int axis,
                         const std::function<Group(std::size_t)>& line) {
  weft::Dims order;
  for (int other = 0; other < output.rank(); ++other) {
    if (other != axis) {
      order.push_back(other);
    }
  }
  order.push_back(axis);
  Group all;
  for (std::size_t i = 0; std::ssize(all) < output.size(); ++i) {
    std::ranges::copy(line(i), std::back_inserter(all));
  }
  arena.expect(output.permute(order), all);
}

template <class Values>
Group numbers_of(const Values& values) {
  Group numbers;
  for (const auto value : values) {
    numbers.emplace_back(static_cast<Real>(value));
  }
  return numbers;
}

}  // namespace test
