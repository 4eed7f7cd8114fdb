// The recipes on each device. python/tests/test_quantisation.py holds the CPU to their definitions.
#include <cmath>
#include <random>

#include "tests/support/fusion_fixture.hpp"

namespace test {
namespace {

using weft::Fusion;
using weft::in;
using weft::out;
using weft::Tensor;
using weft::Value;
using weft::View;
using Bytes = std::vector<std::uint8_t>;
using Values = std::vector<Value>;
using enum weft::DType;
namespace recipes = weft::quantisation;

constexpr Real nan = std::numeric_limits<Real>::quiet_NaN();

class Quantisation : public FusionTest {
 protected:
  /// Expects `function` of a bf16 matrix to give the bytes that it gives on the CPU.
  void expect_as_on_cpu(const weft::Dims& shape,
                        const std::function<Values(const Value&)>& function) const {
    const Fusion fusion([&](Value x) { return function(x); });
    EXPECT_TRUE(results_on(device(), fusion, shape) ==
                results_on(weft::Device::host(), fusion, shape));
  }

 private:
  /// Each run of 32 has a size of its own, and a few hold only zeros, or an infinity.
  static std::vector<weft::bf16> sample(std::int64_t count) {
    Random random(5);
    std::vector<weft::bf16> values(count);
    for (std::int64_t i = 0; i < count; ++i) {
      const auto run = static_cast<int>(i / 32);
      const float value = std::ldexp(std::normal_distribution<float>()(random), (run % 23) - 11);
      values[i] = weft::cast<weft::bf16>(run % 37 == 5 ? 0 : (i % 5003 == 70 ? INFINITY : value));
    }
    return values;
  }

  static std::vector<Bytes> results_on(const weft::Device& device, const Fusion& fusion,
                                       const weft::Dims& shape) {
    const Tensor x = Tensor::from(device, sample(shape[0] * shape[1]), shape);
    std::vector<Tensor> memory;
    weft::Outputs outputs = out();
    for (const auto& [dtype, extents] : fusion.results(in(x))) {
      memory.emplace_back(
          device, u8, weft::Dims{View::placeholder(dtype, extents).size() * width_of(dtype) / 8});
      outputs.push_back(View(memory.back().data(), dtype, extents));
    }
    fusion(weft::Stream(device), outputs, in(x));
    std::vector<Bytes> results;
    results.reserve(memory.size());
    for (const Tensor& own : memory) {
      results.push_back(own.to_vector<std::uint8_t>());
    }
    return results;
  }
};
WEFT_ON_EACH_DEVICE(Quantisation);

/// The same, for devices other than the CPU.
class QuantisationOnGpus : public Quantisation {};
WEFT_ON_DEVICES(QuantisationOnGpus, gpu_names(device_names()));

/// A NaN's sign and payload differ between devices.
Value without_nans(const Value& x) {
  return where(isnan(x), 0, x);
}

TEST_P(Quantisation, ABlockOfMxfp4HasTheScaleOfItsMode) {
  Group x(32, 0);
  x[0] = 28;
  x[1] = -5;
  Group saturated(32, 0);
  saturated[0] = 6;
  saturated[1] = -1;
  Group roomy(32, 0);
  roomy[0] = 4;
  roomy[1] = -0.5;
  EXPECT_TRUE(gives(
      [](Value a) {
        const auto [low, low_scale] = recipes::to_mxfp4(a);
        const auto [high, high_scale] = recipes::to_mxfp4(a, 0, recipes::MxScale::rceil);
        return Values{low, low_scale, high, high_scale};
      },
      {{f32, x}}, {{e2m1, saturated}, {e8m0, {4}}, {e2m1, roomy}, {e8m0, {8}}}));
}

TEST_P(Quantisation, ACastToE8m0RoundsEitherWay) {
  EXPECT_TRUE(gives(
      [](Value a) {
        return Values{cast(a, e8m0, weft::Rounding::down), cast(a, e8m0, weft::Rounding::up)};
      },
      {{f32, {1, 1.0625, 7.5, 0, nan}}},
      {{e8m0, {1, 1, 4, 0x1p-127L, nan}}, {e8m0, {1, 2, 8, 0x1p-127L, nan}}}));
}

TEST_P(Quantisation, ABlockMustDivideItsAxis) {
  Arena arena(device());
  const Fusion scales([](Value a) { return recipes::to_mxfp8(a).scales; });
  EXPECT_TRUE(refuses(
      [&] {
        scales(stream(), out(arena.allocate(e8m0, {{1}})), in(arena.small_values(f32, {{48}})));
      },
      {"32", "48"}));
  EXPECT_TRUE(arena.matches());
}

TEST_P(QuantisationOnGpus, MxAlongRowsAndColumns) {
  expect_as_on_cpu({64, 160}, [](const Value& x) {
    const auto [rows, row_scales] = recipes::to_mxfp8(x);
    const auto [columns, column_scales] = recipes::to_mxfp8(x, 0, recipes::MxScale::rceil);
    return Values{without_nans(rows), recipes::to_128x4(row_scales), without_nans(columns),
                  column_scales};
  });
}

TEST_P(QuantisationOnGpus, Fp4AndBack) {
  expect_as_on_cpu({5, 1056}, [](const Value& x) {
    const auto [elements, scales] = recipes::to_mxfp4(x);
    return Values{elements, scales, without_nans(recipes::from_mx(elements, scales))};
  });
  expect_as_on_cpu({130, 48}, [](const Value& x) {
    const auto [elements, scales] = recipes::to_nvfp4(x, 0.75);
    return Values{elements, recipes::to_128x4(without_nans(scales))};
  });
}

TEST_P(QuantisationOnGpus, GroupsAndSquareBlocks) {
  expect_as_on_cpu({32, 256}, [](const Value& x) {
    const auto [integers, steps] = recipes::to_int4_groups(x, 64);
    const auto [elements, scales] = recipes::to_fp8_blocks(x, 16);
    return Values{integers, steps, without_nans(elements), scales};
  });
}

TEST_P(QuantisationOnGpus, AStochasticCastHasTheSameBits) {
  const Fusion rounded([](Value x, Value generator) {
    return Values{cast_stochastic(x, bf16, generator), cast_stochastic(x, e4m3fn, generator),
                  cast_stochastic(x, e2m1, generator)};
  });
  std::vector<float> values(1000);
  std::ranges::generate(values, [next = -7.F]() mutable { return next += 0.0137F; });
  const auto results_on = [&](const weft::Device& own) {
    const Tensor y(own, f32, {3, 1000});
    rounded(weft::Stream(own), out(y.select(0, 0), y.select(0, 1), y.select(0, 2)),
            in(Tensor::from(own, values), weft::Philox{7, 3}));
    return y.to_vector<float>();
  };
  EXPECT_EQ(results_on(device()), results_on(weft::Device::host()));
}

}  // namespace
}  // namespace test
