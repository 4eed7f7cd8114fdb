// Fusion::vjp on every device. The Python tests compare each derivative with PyTorch's.
#include <numeric>
#include <random>

#include "tests/support/fusion_fixture.hpp"

namespace test {
namespace {

using weft::axes;
using weft::Dims;
using weft::in;
using weft::keep_dims;
using weft::out;
using weft::Value;
using weft::View;
using enum weft::DType;

Value normalised(const Value& x) {
  return (x - mean(x, axes(-1), keep_dims)) * rsqrt(var(x, axes(-1), 0, keep_dims) + 1e-5);
}

Value group_norm(const Value& x, const Value& weight) {
  const Value groups = normalised(reshape(x, {extent(x, 0), 2, -1}));
  return reshape(groups, {extent(x, 0), extent(x, 1), -1}) * weight;
}

class Gradients : public FusionTest {
 protected:
  using Numbers = std::vector<double>;

  Numbers noise(const Dims& shape) {
    Numbers numbers(View::placeholder(f64, shape).size());
    std::ranges::generate(numbers, [&] { return std::uniform_real_distribution(-1.0)(random_); });
    return numbers;
  }

  /// Returns the sum of the products of one result's elements with `weights`.
  double weighted_sum(const weft::Tensor& result, const Numbers& weights) const {
    stream().wait();
    const Numbers values = result.to_vector<double>();
    return std::inner_product(values.begin(), values.end(), weights.begin(), 0.0);
  }

  /// Compares each of two gradients with the change of the result along a random direction.
  void expect_slopes(const weft::Fusion& forward, const std::array<Dims, 2>& shapes) {
    const std::array values = {noise(shapes[0]), noise(shapes[1])};
    const auto tensor = [&](int input, const Numbers& numbers) {
      return weft::Tensor::from(device(), numbers, shapes.at(input));
    };
    const std::array inputs = {tensor(0, values[0]), tensor(1, values[1])};
    const std::array gradients = {tensor(0, values[0]), tensor(1, values[1])};
    const weft::Tensor y(device(), f64, forward.results(in(inputs[0], inputs[1]))[0].shape);
    const Numbers cotangent = noise(y.shape());
    const auto dy = weft::Tensor::from(device(), cotangent, y.shape());
    forward.vjp()(stream(), out(gradients[0], gradients[1]), in(inputs[0], inputs[1], dy));

    for (const int input : {0, 1}) {
      constexpr double step = 1e-6;
      const Numbers direction = noise(shapes.at(input));
      const auto moved_by = [&](double distance) {
        Numbers moved = values.at(input);
        std::ranges::transform(moved, direction, moved.begin(),
                               [&](double own, double along) { return own + (distance * along); });
        std::array own = inputs;
        own.at(input) = tensor(input, moved);
        forward(stream(), out(y), in(own[0], own[1]));
        return weighted_sum(y, cotangent);
      };
      EXPECT_NEAR(weighted_sum(gradients.at(input), direction),
                  (moved_by(step) - moved_by(-step)) / (2 * step), 1e-6);
    }
  }

 private:
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c, cert-msc51-cpp)
};

TEST_P(Gradients, OfNorms) {
  expect_slopes(weft::Fusion([](Value x, Value weight) { return normalised(x) * weight; }),
                {Dims{37, 96}, Dims{96}});
  expect_slopes(weft::Fusion(group_norm), {Dims{3, 4, 40}, Dims{4, 1}});
}

TEST_P(Gradients, OfViewsGathersAndScans) {
  const weft::Fusion moving([](Value x, Value y) {
    const Value padded = pad(slice(x, 1, 1, {}, 2), {{2, 1}}, weft::PadMode::edge);
    return cumprod(padded * y, 1);
  });
  expect_slopes(moving, {Dims{5, 20}, Dims{13}});
}

TEST_P(Gradients, AnIndexedInputIsAddedIntoItsTable) {
  const weft::Fusion scale([](Value rows, Value factor) { return rows * factor; });
  Arena arena(device());
  const View table = arena.with_values(f32, {1, 2, 3});
  const View ids = arena.with_values(i32, {2, 7, 2, 0});
  const View table_gradient = arena.with_values(bf16, {100, 100, 100});
  const View factor_gradient = arena.allocate(f32, {{1}});
  const weft::Inputs inputs = in(indexed(table, 0, ids), arena.with_values(f32, {2}),
                                 arena.with_values(f32, {1, 10, 3, 5}));
  arena.expect(table_gradient, {110, 100, 108});
  arena.expect(factor_gradient, {17});
  scale.vjp()(stream(), out(accumulated(indexed(table_gradient, 0, ids)), factor_gradient), inputs);
  EXPECT_TRUE(arena.matches());
}

TEST_P(Gradients, ABackwardHasABackward) {
  const weft::Fusion cube([](Value x) { return std::tuple(x * x * x, x > 0); });
  EXPECT_TRUE(run(cube.vjp().vjp(), {{f32, {2, -1}}, {f32, {1, 2}}, {f32, {1, 10}}},
                  {{f32, {12, -120}}, {f32, {12, 30}}}));
}

WEFT_ON_EACH_DEVICE(Gradients);

TEST(Backward, RefusesOnlyTheGradientsThatCannotBeComputed) {
  const weft::Fusion backward =
      weft::Fusion([](Value x, Value y) {
        return y * weft::call("f", "template <class T> T f(T v) { return v; }", {x});
      }).vjp();
  const View x = View::placeholder(f32, {8});
  const weft::Target target = weft::Target::parse("sm_90");
  EXPECT_EQ(backward.plan(target, out(std::nullopt, x), in(x, x, x)).kernels(), 1);
  EXPECT_TRUE(refuses([&] { backward.plan(target, out(x, std::nullopt), in(x, x, x)); },
                      {"call of f has no derivative"}));
}

TEST(Backward, OfASpanNeedsTheNumberOfInputs) {
  const weft::Fusion first([](std::span<const Value> inputs) { return inputs[0]; });
  const View x = View::placeholder(f16, {8});
  EXPECT_TRUE(refuses([&] { first.vjp(); }, {"it must be told how many inputs"}));
  EXPECT_EQ(first.vjp(3).results(in(x, 2.0, x, x)).size(), 2);
}

TEST(Backward, OfANormMakesFewPassesOverMemory) {
  const weft::Target target = weft::Target::parse("sm_90");
  const auto passes = [&](const weft::Fusion& forward, const Dims& shape, const Dims& weights) {
    const View x = View::placeholder(bf16, shape);
    const View weight = View::placeholder(bf16, weights);
    const weft::Plan plan = forward.vjp().plan(target, out(x, weight), in(x, weight, x));
    return static_cast<double>(plan.bytes_moved()) / static_cast<double>(2 * x.size());
  };
  const weft::Fusion layer_norm([](Value x, Value weight) { return normalised(x) * weight; });
  EXPECT_LT(passes(layer_norm, {32768, 4096}, {4096}), 3.1);
  EXPECT_LT(passes(weft::Fusion(group_norm), {512, 16, 4096}, {16, 1}), 7.1);
}

}  // namespace
}  // namespace test
