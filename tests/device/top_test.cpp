// topk and group_by.
#include <numeric>

#include "tests/support/devices.hpp"
#include "tests/support/lines.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::in;
using weft::out;
using weft::Value;
using weft::View;
using enum weft::DType;

/// Returns the positions of a line in a stable order of `key`.
std::vector<int> order_by(const Group& line, const std::function<Real(Real)>& key) {
  std::vector<int> order(line.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return key(line[i].real()); });
  return order;
}

class Selecting : public DeviceTest {
 protected:
  /// The second input has the shape of the results, which gives k.
  void expect_top(weft::DType dtype, const Group& values, std::int64_t lines, std::int64_t k,
                  const weft::detail::Forced* forced = nullptr) const {
    static const weft::Fusion top([](Value x, Value bias) {
      const auto [best, positions] = topk(x, extent(bias, -1));
      return std::tuple(best, positions + bias);
    });
    Arena arena(device());
    const View x = arena.with_values(dtype, values).reshape({lines, -1});
    const View bias = arena.with_values(i32, Group(k, 3));
    const View best = arena.allocate(dtype, {{lines, k}});
    const View positions = arena.allocate(i64, {{lines, k}});
    Group wanted_best;
    Group wanted_positions;
    for (const Group& line : lines_of(arena, x, 1)) {
      const std::vector<int> order = order_by(line, [](Real value) {
        return std::isnan(value) ? -HUGE_VALL : -std::min(value, 1e400L);
      });
      for (const int i : std::span(order).first(k)) {
        wanted_best.push_back(line[i]);
        wanted_positions.emplace_back(i + 3);
      }
    }
    arena.expect(best, wanted_best);
    arena.expect(positions, wanted_positions);
    top(stream(), out(best, positions), in(x, bias), {.forced = forced});
    EXPECT_TRUE(arena.matches()) << top.plan(device().target(), out(best, positions), in(x, bias),
                                             {.forced = forced})
                                        .explain();
  }

  void expect_groups(const Group& keys, std::int64_t groups,
                     const weft::detail::Forced* forced = nullptr) const {
    static const weft::Fusion group(
        [](Value given, Value like) { return group_by(given - 1, extent(like, 0)); });
    Arena arena(device());
    const View order = arena.allocate(i32, {{keys.size()}});
    const View offsets = arena.allocate(i64, {{groups + 1}});
    const auto group_of = [&](Real key) {
      return key >= 1 && key <= static_cast<Real>(groups) ? key - 1 : static_cast<Real>(groups);
    };
    Group wanted(groups + 2);
    std::ranges::for_each(
        keys, [&](Number key) { wanted[static_cast<int>(group_of(key.real())) + 1] += 1; });
    std::partial_sum(wanted.begin(), wanted.end(), wanted.begin());
    wanted.pop_back();
    arena.expect(offsets, wanted);
    arena.expect(order, numbers_of(order_by(keys, group_of)));
    const weft::Inputs inputs = in(arena.with_values(i32, keys), arena.allocate(u8, {{groups}}));
    group(stream(), out(order, offsets), inputs, {.forced = forced});
    EXPECT_TRUE(arena.matches())
        << group.plan(device().target(), out(order, offsets), inputs, {.forced = forced}).explain();
  }
};
WEFT_ON_EACH_DEVICE(Selecting);

/// Returns numbers from -3 up to `kinds` less 3, in no order.
Group scattered(std::int64_t count, std::uint64_t kinds) {
  Random random(kinds);
  Group values(count);
  std::ranges::generate(values, [&] { return static_cast<Real>(random() % kinds) - 3; });
  return values;
}

TEST_P(Selecting, TopkKeepsTheEarliestOfTheGreatestWhateverTheirOrder) {
  constexpr weft::detail::Forced one_wave{.lines = {.team = 1}, .nests = false};
  constexpr weft::detail::Forced in_parts{.lines = {.team = 1, .splits_finely = true},
                                          .nests = false};
  Group rising(3000);
  std::iota(rising.begin(), rising.end(), Real{-1500});
  for (const Group& values :
       {rising, scattered(3000, 100'000), scattered(3000, 4), Group(3000, 0)}) {
    expect_top(f32, values, 1, 100, &one_wave);
    expect_top(f32, values, 2, 20, &in_parts);
  }
  expect_top(f32, scattered(8192, 5000), 1, 2048);
  expect_top(i64, scattered(1001, 1ULL << 60), 1, 64, &in_parts);
}

TEST_P(Selecting, TopkHasNanGreatestAndZerosEqualInEitherKernel) {
  const Real nan = std::nanl("");
  const Group values = {-0.0, nan, 0, -HUGE_VALL, HUGE_VALL, -0.0, -1, nan};
  for (const bool nests : {false, true}) {
    const weft::detail::Forced forced{.nests = nests};
    expect_top(bf16, values, 1, 8, &forced);
  }
}

TEST_P(Selecting, GroupByIsStableAndPutsStrayKeysLast) {
  expect_groups(scattered(700, 14), 8);
  expect_groups(scattered(5000, 700), 600);
  expect_groups(scattered(300, 5000), 4000);
  expect_groups(scattered(200, 50), 40, &fine_lines);
  expect_groups({}, 3);
  expect_groups(scattered(5, 9), 0);
}

TEST_P(Selecting, BadCallsAreRefusedAndNothingIsWritten) {
  Arena arena(device());
  const View x = arena.small_values(f32, {{3000}});
  const View y = arena.allocate(f32, {{4000}});
  const auto top = [&](int k) {
    weft::Fusion([k](Value v) { return topk(v, k).first; })(stream(), out(y.slice(0, 0, k)), in(x));
  };
  EXPECT_TRUE(refuses([&] { top(3001); }, {"topk of [3000]", "k is 3001"}));
  EXPECT_TRUE(refuses([&] { top(2049); }, {"k is 2049", "limit of 2048"}));
  const weft::Fusion group([](Value v) { return group_by(v, 4).first; });
  EXPECT_TRUE(refuses([&] { group(stream(), out(y.slice(0, 0, 3000)), in(x)); },
                      {"group_by of f32", "keys must be integers"}));
  EXPECT_TRUE(arena.matches());
}

TEST(SelectingPlans, ARouterWithItsSoftmaxAndItsNormalisingIsOneKernel) {
  const weft::Fusion route([](Value logits) {
    const auto [weights, experts] = topk(softmax(logits, -1), 8);
    return std::tuple(weights / sum(weights, weft::axes(-1), weft::keep_dims), experts);
  });
  const weft::Plan plan =
      route.plan(weft::Target::parse("sm_90"),
                 out(View::placeholder(f32, {65536, 8}), View::placeholder(i64, {65536, 8})),
                 in(View::placeholder(f32, {65536, 128})));
  EXPECT_EQ(plan.kernels(), 1) << plan.explain();
}

}  // namespace
}  // namespace test
