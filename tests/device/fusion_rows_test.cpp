// Each schedule of a fusion's row kernel, on whole numbers whose sums are exact.
#include <cmath>
#include <limits>

#include "tests/support/devices.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::axes;
using weft::Dims;
using weft::Fusion;
using weft::in;
using weft::keep_dims;
using weft::out;
using weft::Tensor;
using weft::Value;
using weft::View;
using enum weft::DType;

class FusedRows : public DeviceTest {
 protected:
  /// Three rounds of reductions, a weight along the row, and an output of each kind. `on_sm_90` is
  /// what the plan must have there.
  testing::AssertionResult is_right(const Layout& layout, const weft::Axes& reduced,
                                    const Dims& weight_shape,
                                    std::initializer_list<Way> on_sm_90) const {
    const Fusion fusion([&](Value x, Value weight) {
      const Value below = x - max(x, reduced, keep_dims);
      const Value total = sum(below, reduced, keep_dims);
      const Value first = argmax(x * weight, reduced, keep_dims);
      return std::tuple{(below * weight) + total + min(below - total, reduced, keep_dims), first};
    });
    Arena arena(device());
    const View x = arena.small_values(bf16, layout);
    const View weight = arena.small_values(bf16, {weight_shape});
    const View y = arena.allocate(bf16, layout);
    const View firsts = arena.allocate(i64, {kept_shape(x.shape(), reduced)});
    fusion(stream(), out(y, firsts), in(x, weight));

    const std::vector<Group> weights = groups_of(arena, weight.broadcast_to(x.shape()), reduced);
    Group expected;
    Group expected_firsts;
    for (const Group& row : groups_of(arena, x, reduced)) {
      const Group& own_weights = weights[expected_firsts.size()];
      const auto [least, most] = std::ranges::minmax(row, {}, [](Number v) { return v.real(); });
      Group products;
      for (std::size_t i = 0; i < row.size(); ++i) {
        expected.push_back(((row[i] - most) * own_weights[i].real()) + least - most);
        products.push_back(row[i] * own_weights[i]);
      }
      expected_firsts.push_back(argmax_of(products));
    }
    arena.expect(reduced.named[0] == 0 ? y.permute({1, 0}) : y, expected);
    arena.expect(firsts, expected_firsts);
    // With NVRTC 12.0, the target would have no clusters.
    weft::Target sm_90 = weft::Target::parse("sm_90");
    sm_90.cluster_blocks = 16;
    const weft::Plan plan = fusion.plan(sm_90, out(y, firsts), in(x, weight));
    return uses(plan, on_sm_90) ? arena.matches() : testing::AssertionFailure() << plan.explain();
  }
};
WEFT_ON_EACH_DEVICE(FusedRows);

TEST_P(FusedRows, OddRowsArePeeled) {
  EXPECT_TRUE(is_right({{37, 67}}, axes(1), {67}, {Way::rows_peeled, Way::rows_in_registers}));
  EXPECT_TRUE(is_right({{5, 1500}, Dims{1503, 1}, 6}, axes(1), {1500},
                       {Way::rows_peeled, Way::rows_in_registers}));
}

TEST_P(FusedRows, LongRowsStayInSharedMemory) {
  EXPECT_TRUE(
      is_right({{2, 20001}}, axes(1), {20001}, {Way::rows_in_cluster, Way::rows_in_shared_memory}));
}

TEST_P(FusedRows, ColumnsGoInStrips) {
  EXPECT_TRUE(is_right({{3, 200}}, axes(0), {3, 1}, {Way::rows_across, Way::rows_in_registers}));
  EXPECT_TRUE(is_right({{600, 72}}, axes(0), {600, 1},
                       {Way::rows_in_cluster, Way::rows_across, Way::rows_in_shared_memory}));
}

TEST_P(FusedRows, RowsOfSeveralAxesAndOfStridedElements) {
  EXPECT_TRUE(is_right({{2, 5, 24}}, axes(1, 2), {5, 1}, {Way::rows_in_registers}));
  EXPECT_TRUE(is_right({{2, 9000}, Dims{18000, 2}}, axes(1), {9000},
                       {Way::rows_in_cluster, Way::rows_in_registers}));
  EXPECT_TRUE(is_right({{2, 132000}, Dims{264000, 2}}, axes(1), {132000}, {Way::rows_not_held}));
}

TEST_P(FusedRows, SeveralWeightsAreLoadedAsTheirTurnComes) {
  const Fusion affine([](Value x, Value gain, Value bias) {
    return ((x - max(x, axes(1), keep_dims)) * gain) + bias;
  });
  for (const int width : {96, 1001}) {
    Arena arena(device());
    const View x = arena.small_values(bf16, {{5, width}});
    const View gain = arena.small_values(bf16, {{width}});
    const View bias = arena.small_values(f32, {{width}});
    const View y = arena.allocate(f32, {{5, width}});
    affine(stream(), out(y), in(x, gain, bias));

    const Group gains = groups_of(arena, gain, axes(0))[0];
    const Group biases = groups_of(arena, bias, axes(0))[0];
    Group expected;
    for (const Group& row : groups_of(arena, x, axes(1))) {
      const Number most = std::ranges::max(row, {}, [](Number v) { return v.real(); });
      for (int i = 0; i < width; ++i) {
        expected.push_back(((row[i] - most) * gains[i].real()) + biases[i]);
      }
    }
    arena.expect(y, expected);
    EXPECT_TRUE(arena.matches()) << width;
    const auto weights_at_use = [&](const View& addend) {
      return std::popcount(
          row_plan(affine.plan(weft::Target::parse("sm_90"), out(y), in(x, gain, addend)))
              .variant()
              .loaded_at_use);
    };
    EXPECT_EQ(weights_at_use(bias), 2);
    EXPECT_EQ(weights_at_use(View::placeholder(f32, {5, width})), 0);
  }
  const Tensor x(device(), f32, {5, 96});
  const Tensor weight(device(), f32, {1, 96});
  const View lone = x.slice(0, 0, 1);
  EXPECT_TRUE(affine.prepare(device(), out(x), in(x, weight, weight))
                  .accepts(out(lone), in(lone, weight, weight)));
}

TEST_P(FusedRows, ManyReductionsShareTheirSharedMemory) {
  constexpr int rounds = 3;
  const Fusion fusion([](Value x) {
    for (int round = 0; round < rounds; ++round) {
      x = x - max(x, axes(1), keep_dims) + min(x, axes(1), keep_dims) +
          floor(var(x * 0, axes(1), 0, keep_dims)) + argmax(x * 0, axes(1), keep_dims);
    }
    return x;
  });
  for (const int columns : {2048, 24000}) {
    Arena arena(device());
    const View x = arena.small_values(bf16, {{1, columns}});
    const View y = arena.allocate(f32, {x.shape()});
    fusion(stream(), out(y), in(x));
    arena.expect(y, {x}, [](auto v, std::int64_t /*index*/) { return v[0] - (7.L * rounds); });
    EXPECT_TRUE(arena.matches()) << columns << " columns";
  }
}

TEST_P(FusedRows, CostlyValuesServeLaterPassesInPlace) {
  // The remainders have three sizes, and together more bytes than the CPU saves.
  const Fusion fusion([](Value x) {
    Value result = x - max(x, axes(1), keep_dims);
    int divisor = 2;
    for (const weft::DType dtype : {i32, f64, f32, f64}) {
      const Value rest = remainder(cast(x, dtype), divisor++);
      result = result + cast(rest + max(rest + result, axes(1), keep_dims), f32);
    }
    return result;
  });
  for (const int width : {5, 16, 17, 31, 50, 64, 65, 127, 4097, 8273}) {
    for (const int step : {1, 2}) {
      Arena arena(device());
      const View x = arena.small_values(f32, {{3, width}, Dims{(step * width) + 1, step}});
      fusion(stream(), out(x), in(x));
      Group expected;
      for (const Group& row : groups_of(arena, x, axes(1))) {
        std::vector<Real> result(width);
        const Real top = std::ranges::max(row, {}, [](Number v) { return v.real(); }).real();
        std::ranges::transform(row, result.begin(), [&](Number v) { return v.real() - top; });
        for (int divisor = 2; divisor < 6; ++divisor) {
          for (int i = 0; i < width; ++i) {
            result[i] += std::fmod(row[i].real(), divisor);
          }
          const Real most = std::ranges::max(result);
          std::ranges::for_each(result, [&](Real& value) { value += most; });
        }
        expected.insert(expected.end(), result.begin(), result.end());
      }
      arena.expect(x, expected);
      EXPECT_TRUE(arena.matches()) << width << " elements, " << step << " apart";
    }
  }
}

TEST_P(FusedRows, ExtremesPassNanOnAndOrderTheZeros) {
  const Fusion fusion([](Value x) {
    const Value most = max(x, axes(1), keep_dims);
    const Value least = min(x, axes(1), keep_dims);
    return std::tuple{most, least, x < most + least};
  });
  const auto check = [&]<class T>(T zero) {
    constexpr T inf = std::numeric_limits<T>::infinity();
    constexpr T nan = std::numeric_limits<T>::quiet_NaN();
    const std::vector<T> special = {-nan, -inf, -2, -1, -zero, zero, 1, 2, inf, nan};
    const auto count = std::ssize(special);
    const auto is_same = [](T a, T b) {
      return std::isnan(b) ? std::isnan(a) : a == b && std::signbit(a) == std::signbit(b);
    };
    // Row (i, j) is full of special value i, but for one element that is value j.
    constexpr int width = 83;
    std::vector<T> values;
    for (int row = 0; row < count * count; ++row) {
      values.insert(values.end(), width, special[row / count]);
      values[(row * width) + (row % width)] = special[row % count];
    }
    const Tensor x = Tensor::from(device(), values, {count * count, width});
    const Tensor most(device(), x.dtype(), {count * count, 1});
    const Tensor least(device(), x.dtype(), most.shape());
    const Tensor is_below(device(), boolean, x.shape());
    fusion(stream(), out(most, least, is_below), in(x));
    const std::vector<T> found_most = most.to_vector<T>();
    const std::vector<T> found_least = least.to_vector<T>();
    for (int row = 0; row < count * count; ++row) {
      const auto [low, high] = std::minmax({row / count, row % count});
      const bool has_nan = low == 0 || high == count - 1;
      EXPECT_TRUE(is_same(found_most[row], has_nan ? nan : special[high])) << row;
      EXPECT_TRUE(is_same(found_least[row], has_nan ? nan : special[low])) << row;
    }
  };
  check(0.F);
  check(0.);
}

TEST_P(FusedRows, ALongRowsSumStaysAccurate) {
  // Equal values round the same way at every step of a chain.
  constexpr std::int64_t width = 200003;
  const Tensor x = Tensor::from(device(), std::vector<float>(32 * width, 0.1F), {32, width});
  const Fusion shares([](Value v) { return v / sum(v, axes(1), keep_dims); });
  EXPECT_TRUE(device().is_gpu() || shares.plan(device().target(), out(x), in(x)).kernels() == 1);
  shares(stream(), out(x), in(x));
  const auto [least, most] = std::ranges::minmax(x.to_vector<float>());
  EXPECT_EQ(least, most);
  EXPECT_NEAR(double{most} * width, 1, device().is_gpu() ? 1e-5 : 2e-6);
}

TEST_P(FusedRows, BatchInvariantBitsIgnoreTheBatchAndTheAlignment) {
  const Fusion centre([](Value x) { return x - sum(sin(x), axes(1), keep_dims); });
  constexpr int columns = 1001;
  std::vector<float> row(columns);
  std::ranges::generate(row, [next = 0.F]() mutable { return next += 0.37F; });
  std::vector<float> rows;
  for (int copy = 0; copy < 3; ++copy) {
    rows.insert(rows.end(), row.begin(), row.end());
  }
  const Tensor alone = Tensor::from(device(), row, {1, columns});
  const Tensor batch = Tensor::from(device(), rows, {3, columns});
  for (const Tensor& x : {alone, batch}) {
    centre(stream(), out(x), in(x), {.batch_invariant = true});
  }
  const std::vector<float> expected = alone.to_vector<float>();
  const std::vector<float> found = batch.to_vector<float>();
  for (std::size_t i = 0; i < found.size(); ++i) {
    ASSERT_EQ(found[i], expected[i % columns]) << i;
  }
}

}  // namespace
}  // namespace test
