// What the built-in reducers give, and what a user's own may be.
#include <cmath>
#include <limits>
#include <numeric>

#include "tests/support/devices.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::all_axes;
using weft::axes;
using weft::DType;
using weft::in;
using weft::JitReduce;
using weft::out;
using weft::View;
using enum weft::DType;

constexpr Real inf = std::numeric_limits<Real>::infinity();
constexpr Real nan = std::numeric_limits<Real>::quiet_NaN();

class Reducers : public DeviceTest {
 protected:
  Number reduced(const char* name, DType from, const Group& values, DType to) const {
    Arena arena(device());
    const View y = arena.allocate(to, {{}});
    JitReduce{name}(stream(), out(y), in(arena.with_values(from, values)), axes(0));
    return arena.current(y)[0];
  }

  testing::AssertionResult gives(const char* name, DType from, const Group& values, DType to,
                                 Number expected) const {
    const Number found = reduced(name, from, values, to);
    return identical(found, expected) ? testing::AssertionSuccess()
                                      : testing::AssertionFailure() << name << " gives " << found;
  }
};
WEFT_ON_EACH_DEVICE(Reducers);

/// Long enough for whole vectors, with the values that matter in one of them.
Group among(Real filler, const Group& values) {
  Group all(41, filler);
  std::ranges::copy(values, all.begin() + 16);
  return all;
}

TEST_P(Reducers, SumsAndMeansAccumulateInAWiderType) {
  EXPECT_TRUE(gives("sum", f16, Group(20000, 1), f16, 20000));
  EXPECT_TRUE(gives("mean", bf16, Group(70000, 1), bf16, 1));
  EXPECT_TRUE(gives("sum", f32, Group(128, 1), f32, 128));
  EXPECT_TRUE(gives("sum", i8, Group(300, -100), i64, -30000));
  EXPECT_TRUE(gives("sum", boolean, Group(300, 1), i64, 300));
  EXPECT_TRUE(gives("sum", i64, {0x1p62L, 0x1p62L, 1}, i64, 1 - 0x1p63L));
  EXPECT_TRUE(gives("product", u8, {128, 128, 128, 128, 128, 128, 128, 128, 128, 1}, u64, 0x1p63L));
  EXPECT_TRUE(gives("mean", i32, {1, 2}, f32, 1.5));
}

TEST_P(Reducers, ComplexNumbersAddMultiplyAndHaveANorm) {
  const Group values = {{1, 2}, {2, -4}};
  EXPECT_TRUE(gives("mean", c64, values, c64, {1.5, -1}));
  EXPECT_TRUE(gives("product", c128, values, c128, 10));
  EXPECT_TRUE(gives("norm", c64, values, f32, 5));
  EXPECT_TRUE(refuses([&] { reduced("max", c64, values, c64); }, {"max", "real numbers", "c64"}));
  EXPECT_TRUE(refuses([&] { reduced("mean", c64, values, f32); }, {"output 0 is f32", "complex"}));
}

TEST_P(Reducers, ExtremesPassNanOnAndOrderZeros) {
  EXPECT_TRUE(gives("min", f32, Group(10, inf), f32, inf));
  EXPECT_TRUE(gives("min", f32, among(0, {-0.L}), f32, -0.L));
  EXPECT_TRUE(gives("min", f32, among(1, {nan, -5}), f32, nan));
  EXPECT_TRUE(gives("max", f32, among(-0.L, {0}), f32, 0));
  EXPECT_TRUE(gives("max", f32, among(1, {nan, inf}), f32, nan));
  EXPECT_TRUE(gives("max", i64, {-0x1p63L, 1 - 0x1p63L}, i64, 1 - 0x1p63L));
  EXPECT_TRUE(gives("max", boolean, Group(3, 0), boolean, 0));
}

TEST_P(Reducers, ArgExtremesGiveTheFirstOfATieOrTheFirstNan) {
  EXPECT_TRUE(gives("argmin", f32, Group(10, inf), i64, 0));
  EXPECT_TRUE(gives("argmin", f32, among(3, {2, 1, 1}), i64, 17));
  EXPECT_TRUE(gives("argmax", f32, Group(50, -inf), i64, 0));
  EXPECT_TRUE(gives("argmax", f32, among(-1, {-0.L, 0}), i64, 16));
  for (const char* name : {"argmax", "argmin"}) {
    EXPECT_TRUE(gives(name, f32, {3, nan, 1, 5}, i64, 1));
    EXPECT_TRUE(gives(name, f32, among(1, {inf, -inf, nan, 0, nan, nan}), i64, 18));
  }
  EXPECT_TRUE(gives("argmax", u8, among(0, {7, 255, 255}), i64, 17));
}

TEST_P(Reducers, AnyAndAllAskWhetherValuesAreNotZero) {
  EXPECT_TRUE(gives("any", f32, among(0, {-0.L}), boolean, 0));
  EXPECT_TRUE(gives("any", f32, among(0, {nan}), boolean, 1));
  EXPECT_TRUE(gives("all", i32, among(256, {-1}), boolean, 1));
  EXPECT_TRUE(gives("all", i32, among(256, {0}), boolean, 0));
  EXPECT_TRUE(gives("all", i32, {}, boolean, 1));
}

TEST_P(Reducers, LogSumExpNeitherOverflowsNorLosesInfinities) {
  EXPECT_NEAR(reduced("logsumexp", f32, among(1000, {1001, 990}), f32).real(),
              1000 + std::log(39 + std::exp(1.) + std::exp(-10.)), 1e-4);
  EXPECT_TRUE(gives("logsumexp", f32, among(-inf, {-2000}), f32, -2000));
  EXPECT_TRUE(gives("logsumexp", f32, Group(41, -inf), f32, -inf));
  EXPECT_TRUE(gives("logsumexp", f32, among(1, {inf, -inf, inf}), f32, inf));
  EXPECT_TRUE(gives("logsumexp", f32, among(inf, {nan}), f32, nan));
  EXPECT_TRUE(gives("logsumexp", f32, {}, f32, -inf));
}

TEST_P(Reducers, VarianceSurvivesAMeanFarFromZero) {
  Random random(3);
  Group values(std::size_t{403} * 40);
  std::ranges::generate(values, [&] { return 4096 + (static_cast<Real>(random() % 64) / 16); });
  Arena arena(device());
  const View x = arena.with_values(f32, values).reshape({403, 40});
  for (const int axis : {0, 1}) {
    const std::vector<Group> groups = groups_of(arena, x, axes(axis));
    for (const Form& form : var_mean_forms(axes(axis))) {
      const View y = arena.allocate(f32, {{2, groups.size()}});
      form.run(stream(), out(y.select(0, 0), y.select(0, 1)), in(x));
      const Group found = arena.current(y);
      for (std::size_t i = 0; i < groups.size(); ++i) {
        const auto count = static_cast<Real>(groups[i].size());
        const Real mean = sum_of(groups[i]).real() / count;
        Real squares = 0;
        for (const Number value : groups[i]) {
          squares += std::norm(value - mean);
        }
        // A float near 4,096 has steps of 5e-4. E[x^2] - E[x]^2 would be off by more than 1.
        ASSERT_NEAR(found[i].real(), squares / (count - 1), 2e-3) << form.name;
        ASSERT_NEAR(found[groups.size() + i].real(), mean, 2e-3) << form.name;
      }
    }
  }
}

TEST_P(Reducers, VarianceDividesByWhatTheCorrectionLeaves) {
  const JitReduce var_mean("var_mean");
  const auto check = [&](const Group& values, double correction, const Group& expected) {
    Arena arena(device());
    const View y = arena.allocate(f32, {{2}});
    var_mean(stream(), out(y.select(0, 0), y.select(0, 1)),
             in(arena.with_values(f32, values), correction), all_axes);
    arena.expect(y, expected);
    return arena.matches();
  };
  EXPECT_TRUE(check({1, 3}, 0, {1, 2}));
  EXPECT_TRUE(check({1, 3}, 1.5, {4, 2}));
  EXPECT_TRUE(check({1, 3}, 5, {inf, 2}));
  EXPECT_TRUE(check({7}, 1, {nan, 7}));
  EXPECT_TRUE(check({}, -1, {nan, nan}));
  EXPECT_TRUE(check(Group(41, 0x1p100L), 0, {0, 0x1p100L}));
  EXPECT_TRUE(check(among(1, {inf}), 0, {nan, inf}));
}

TEST_P(Reducers, EmptyInputsGiveTheIdentityOrNothing) {
  Arena arena(device());
  const View x(nullptr, f32, {3, 0, 4});
  const auto fills = [&](const Form& form, Real value) {
    const View y = arena.allocate(f32, {{3, 4}});
    form.run(stream(), out(y), in(x));
    arena.expect(y, Group(12, value));
  };
  for (const Form& form : sum_forms(axes(1))) {
    fills(form, 0);
    form.run(stream(), out(View(nullptr, f32, {3, 0, 5})), in(View(nullptr, f32, {3, 4, 0, 5})));
  }
  fills(source_reducer(JitReduce("mean"), axes(1)), nan);
  fills(source_reducer(JitReduce("product"), axes(1)), 1);

  std::vector<Form> extremes = argmax_forms(axes(1));
  extremes.push_back(source_reducer(JitReduce("max"), axes(1)));
  const View y = arena.allocate(f32, {{3}});
  for (const Form& form : extremes) {
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(y), in(View(nullptr, f32, {3, 0}))); },
                        {"axes [1] of shape [3, 0] are empty"}));
    form.run(stream(), out(y.slice(0, 0, 0)), in(View(nullptr, f32, {0, 3})));
  }
  EXPECT_TRUE(arena.matches());
}

TEST_P(Reducers, AccumulatorsMayBeOfAnySize) {
  // Too large for each of a block's threads to have one in shared memory.
  const JitReduce histogram("Histogram", R"(template <class T> struct Histogram {
    struct Bins { double count[26]; };
    Bins identity() const { return {}; }
    Bins map(T v) const { Bins b{}; b.count[25 - int(v)] = 1; return b; }
    Bins combine(Bins a, const Bins& b) const {
      for (int i = 0; i < 26; ++i) a.count[i] += b.count[i];
      return a;
    }
    double finish(const Bins& b, long long) const { return b.count[25] + b.count[18] / 1024; }
  };)");
  // Three bytes, and no default constructor.
  const JitReduce bytes("Bytes", R"(struct Bytes {
    struct Total {
      Total(int a, int b, int c) : sum(a), most(b), odd(c) {}
      unsigned char sum, most, odd;
    };
    static Total identity() { return {0, 0, 0}; }
    static Total map(int v) { return {v, v, v & 1}; }
    static Total combine(Total a, Total b) {
      return {a.sum + b.sum, max(a.most, b.most), a.odd ^ b.odd};
    }
    static int finish(Total t, long long) { return t.sum + 256 * t.most + 65536 * t.odd; }
  };)");
  for (const int axis : {0, 1}) {
    Arena arena(device());
    const View x = arena.small_values(f64, {axis == 0 ? weft::Dims{2501, 3} : weft::Dims{3, 2501}});
    const View counts = arena.allocate(f64, {{3}});
    const View mixed = arena.allocate(i32, {{3}});
    histogram(stream(), out(counts), in(x), axes(axis));
    bytes(stream(), out(mixed), in(x), axes(axis));
    expect_reduced(arena, counts, x, axes(axis), [](const Group& group) {
      const auto count = [&](Number v) { return static_cast<Real>(std::ranges::count(group, v)); };
      return count(0) + (count(7) / 1024);
    });
    expect_reduced(arena, mixed, x, axes(axis), [](const Group& group) {
      const int sum = static_cast<int>(sum_of(group).real());
      return static_cast<Real>((sum % 256) + (256 * 7) + (65536 * (sum % 2)));
    });
    EXPECT_TRUE(arena.matches()) << "axis " << axis;
  }
}

TEST_P(Reducers, AReducerThatDerivesFromABuiltInOneKeepsItsOwnMap) {
  const JitReduce loudest("Loudest", R"(template <class T> struct Loudest : weft::ArgMax<T> {
    auto map(T v, weft::Index i) const { return weft::ArgMax<T>::map(abs(v), i); }
  };)");
  Arena arena(device());
  const View y = arena.allocate(i64, {{}});
  loudest(stream(), out(y), in(arena.with_values(f32, among(1, {2, -3}))), all_axes);
  arena.expect(y, {17});
  EXPECT_TRUE(arena.matches());
}

}  // namespace
}  // namespace test
