#include "tests/differential/lines.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/differential/reduced.hpp"

namespace test::fuzz {
namespace {

Elements scanned(const Node& node, DType from, Elements line) {
  if (node.op == Op::cumsum) {
    line = running_sums(node.dtype, from, line);
    line.erase(node.numbers[2] != 0 ? line.end() - 1 : line.begin());
    return line;
  }
  std::partial_sum(line.begin(), line.end(), line.begin(), [](const Element& a, const Element& b) {
    return b.is_exact() ? (b.value == Number() ? a : b) : unknown();
  });
  return line;
}

Elements of_segments(const Node& node, DType from, std::span<const Element> line,
                     const Elements& offsets) {
  const Node reduction{node.op == Op::segment_sum ? Op::sum : Op::mean, node.dtype, {}};
  const auto place = [&](std::size_t i) {
    return static_cast<std::size_t>(std::clamp<Real>(offsets[i].value.real(), 0, line.size()));
  };
  Elements results;
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    results.push_back(reduced(reduction, from, line.first(place(i)).subspan(place(i - 1))));
  }
  return results;
}

/// Returns the positions of the elements, in a stable order of their ranks.
template <class Rank>
Elements order_of(const Elements& line, Rank rank_of) {
  Elements order(line.size());
  std::ranges::generate(order, [next = Real()]() mutable { return Element{next++}; });
  std::ranges::stable_sort(order, {}, [&](const Element& position) {
    return rank_of(line[static_cast<std::size_t>(position.value.real())].value.real());
  });
  return order;
}

Elements greatest(const Node& node, const Elements& line) {
  Elements results = order_of(line, [](Real value) {
    return std::pair(!std::isnan(value), std::isnan(value) ? 0 : -value);
  });
  results.resize(node.shape[node.numbers[0]]);
  for (Element& result : results) {
    result =
        node.op == Op::top_values ? line[static_cast<std::size_t>(result.value.real())] : result;
  }
  return results;
}

Elements grouped(const Node& node, const Elements& keys) {
  const auto groups = static_cast<Real>(node.numbers[0]);
  const auto group_of = [&](Real key) { return key >= 0 && key < groups ? key : groups; };
  if (node.op == Op::group_order) {
    return order_of(keys, group_of);
  }
  Elements counts(node.shape[0]);
  for (const Element& key : keys) {
    counts[static_cast<std::size_t>(group_of(key.value.real()))].value += 1;
  }
  return running_sums(DType::i64, DType::i64, std::span(counts).first(counts.size() - 1));
}

}  // namespace

Elements along_line(const Node& node, DType from, Elements line, const Elements& offsets) {
  if (node.op <= Op::last_nonzero) {
    const auto turned = [&](Elements elements) {
      std::reverse(elements.begin(), node.numbers[1] != 0 ? elements.end() : elements.begin());
      return elements;
    };
    return turned(scanned(node, from, turned(std::move(line))));
  }
  if (node.op == Op::segment_sum || node.op == Op::segment_mean) {
    return of_segments(node, from, line, offsets);
  }
  Elements results = node.op >= Op::group_order ? grouped(node, line) : greatest(node, line);
  if (!std::ranges::all_of(line, &Element::is_exact)) {
    std::ranges::fill(results, unknown());
  }
  return results;
}

}  // namespace test::fuzz
