// Merged schedules, where they could differ from plain ones: prepared calls, calls in place, and
// arithmetic that is done another way.
#include <cmath>

#include "kernels/common/choices.hpp"
#include "tests/support/fusion_fixture.hpp"

namespace test {
namespace {

using weft::axes;
using weft::Fusion;
using weft::in;
using weft::keep_dims;
using weft::out;
using weft::Tensor;
using weft::Value;
using weft::View;
using enum weft::DType;

constexpr weft::detail::Forced nested{.nests = true};
constexpr weft::detail::Forced never_nested{.nests = false};

class MergedFusions : public FusionTest {
 protected:
  Tensor uploaded(const std::vector<float>& values, const weft::Dims& shape) const {
    return Tensor::from(device(), values, shape);
  }

  /// Expects each element to become the sum of its two neighbours, in a ring.
  static void expect_neighbours(Arena& arena, const View& y, const View& x) {
    const std::vector<Number> given = arena.initial(x);
    std::vector<Number> sums;
    sums.reserve(given.size());
    for (std::size_t i = 0; i < given.size(); ++i) {
      sums.push_back(given[(i + 1) % given.size()] + given[(i + given.size() - 1) % given.size()]);
    }
    arena.expect(y, sums);
  }

  const Fusion neighbours_{[](Value x) { return roll(x, 1, 0) + roll(x, -1, 0); }};
};
WEFT_ON_EACH_DEVICE(MergedFusions);

TEST_P(MergedFusions, APreparedCallTakesOtherExtentsAndAlignmentsAndCompilesNothing) {
  Arena first(device());
  const weft::Launch launch =
      neighbours_.prepare(device(), out(first.allocate(f32, {{4096}})),
                          in(first.small_values(f32, {{4096}})), {.forced = &nested});
  const auto compiles = weft::cache_counters().compiles;
  for (const Layout& layout : {Layout{{4096}}, {{8192}}, {{777}}, {{4096}, std::nullopt, 4}}) {
    Arena arena(device());
    const View x = arena.small_values(f32, layout);
    const View y = arena.allocate(f32, {layout.shape});
    expect_neighbours(arena, y, x);
    launch(stream(), out(y), in(x));
    EXPECT_TRUE(arena.matches()) << layout.shape[0];
  }
  EXPECT_EQ(weft::cache_counters().compiles, compiles);
}

TEST_P(MergedFusions, AStencilInPlaceReadsTheOldValues) {
  Arena arena(device());
  const View x = arena.small_values(f32, {{3000}});
  expect_neighbours(arena, x, x);
  neighbours_(stream(), out(x), in(x), {.forced = &nested});
  EXPECT_TRUE(arena.matches());
}

TEST_P(MergedFusions, AnUpdateInPlaceGivesTheSumOfItsNewValues) {
  Arena arena(device());
  const View x = arena.small_values(f32, {{5003}});
  const View total = arena.allocate(f32, {{}});
  std::vector<Number> values = arena.initial(x);
  std::ranges::for_each(values, [](Number& value) { value += 1; });
  arena.expect(x, values);
  arena.expect(total, {std::reduce(values.begin(), values.end())});
  const Fusion update([](Value a) { return std::pair{a + 1, sum(a + 1, weft::all_axes)}; });
  update(stream(), out(x, total), in(x), {.forced = &nested});
  EXPECT_TRUE(arena.matches());
}

TEST_P(MergedFusions, ADivisionByASharedValueRoundsAsAnyOtherDoes) {
  const std::int64_t rows =
      device().is_gpu() && !GetParam().starts_with("simulated") ? 1 << 16 : 1 << 7;
  constexpr std::int64_t width = 128;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr std::array special = {0.0F,      -0.0F,     infinity,        -infinity,
                                  0x1p-149F, 0x1p-126F, 0x1.fffffep127F, 0x1.fffffep0F,
                                  0x1p-60F,  0x1p60F,   0x1.8p-100F,     1.0F};
  Random random(7);
  // Most rows stay within the range of the quick way, since one element outside it ends that for
  // its neighbours.
  const auto number = [&](std::int64_t row, std::uint32_t signs) {
    const auto bits = static_cast<std::uint32_t>(random());
    if (row % 4 == 0) {
      return random() % 4 == 0 ? special.at(random() % special.size())
                               : std::bit_cast<float>(bits & ~(1U << 23));
    }
    const auto usual = std::bit_cast<float>(
        (bits & (signs | 0x7fffff)) | static_cast<std::uint32_t>(112 + (random() % 30)) << 23);
    return signs != 0 && random() % 16 == 0 ? std::copysign(0.0F, usual) : usual;
  };
  std::vector<float> divisors(rows);
  std::vector<float> dividends(rows * width);
  for (std::int64_t i = 0; i < rows * width; ++i) {
    divisors[i / width] = i % width == 0 ? number(i / width, 0) : divisors[i / width];
    dividends[i] = number(i / width, 1U << 31);
  }
  divisors[1] = 0x1.fffffep0F;
  const Tensor x = uploaded(dividends, {rows, width});
  const Tensor d = uploaded(divisors, {rows, 1});
  const Fusion divided([](Value a, Value b) {
    return a / max(broadcast_to(b, {extent(a, 0), extent(a, 1)}), axes(1), keep_dims);
  });
  for (const weft::detail::Forced* forced : {&nested, &never_nested}) {
    const Tensor y(device(), f32, {rows, width});
    divided(stream(), out(y), in(x, d), {.forced = forced});
    const std::vector<float> found = y.to_vector<float>();
    for (std::int64_t i = 0; i < rows * width; ++i) {
      const float expected = dividends[i] / divisors[i / width];
      ASSERT_TRUE(std::isnan(expected)
                      ? std::isnan(found[i])
                      : std::bit_cast<int>(found[i]) == std::bit_cast<int>(expected))
          << std::hexfloat << dividends[i] << " / " << divisors[i / width] << " gave " << found[i];
    }
  }
}

TEST_P(MergedFusions, ASoftmaxInOneRoundKeepsItsRulesForInfinities) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr std::int64_t rows = 128;
  std::vector<float> values;
  for (std::int64_t row = 0; row < rows; ++row) {
    values.insert(values.end(), {1e6F, row < 64 ? -infinity : 3, -infinity,
                                 row == 70 ? infinity : 0, row == 5 ? NAN : 0});
  }
  const Tensor x = uploaded(values, {rows, 5});
  const Tensor y(device(), f32, {rows, 5});
  Fusion([](Value a) { return softmax(a, 0); })(stream(), out(y), in(x), {.forced = &nested});
  const std::vector<float> found = y.to_vector<float>();
  for (std::int64_t row = 0; row < rows; ++row) {
    EXPECT_EQ(found[5 * row], 1.0F / rows);
    EXPECT_EQ(found[(5 * row) + 1], row < 64 ? 0 : 1.0F / 64);
    EXPECT_TRUE(std::ranges::all_of(std::span(found).subspan((5 * row) + 2, 3),
                                    [](float one) { return std::isnan(one); }));
  }
}

/// The first is a row's variance beside its mean. The second is done in two steps, over the outer
/// axis and then the inner one.
TEST_P(MergedFusions, AVarianceFarFromZeroKeepsItsDigits) {
  for (const auto& [shape, named] :
       {std::pair<weft::Dims, weft::Axes>{{1, 2, 1000}, axes(0, 2)}, {{6000, 2, 3}, axes(0, 2)}}) {
    Random random(3);
    std::vector<float> values(shape[0] * shape[1] * shape[2]);
    std::ranges::generate(values, [&] { return 1e6F + (static_cast<float>(random() % 7) / 16); });
    double sum = 0;
    double squares = 0;
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      const double distance = i / shape[2] % 2 == 0 ? values[i] - 1e6 : 0;
      sum += distance;
      squares += distance * distance;
    }
    const auto count = static_cast<double>(shape[0] * shape[2]);
    const double expected = (squares - (sum * sum / count)) / (count - 1);
    const Fusion spread([&](Value x) {
      return var(x, named, 1, keep_dims) + (0 * (x - mean(x, named, keep_dims)));
    });
    const Tensor y(device(), f32, shape);
    const Tensor x = uploaded(values, shape);
    spread(stream(), out(y), in(x), {.forced = shape[0] == 1 ? nullptr : &nested});
    EXPECT_NEAR(y.to_vector<float>()[0], expected, 2e-6 * expected);
  }
}

}  // namespace
}  // namespace test
