// No value loses digits, a sign or an infinity on its way through a call.
#include <cmath>

#include "tests/support/fusion_fixture.hpp"

namespace test {
namespace {

using weft::axes;
using weft::Fusion;
using weft::in;
using weft::out;
using weft::Tensor;
using weft::Value;
using weft::View;
using enum weft::DType;

class Precision : public FusionTest {};
WEFT_ON_EACH_DEVICE(Precision);

TEST_P(Precision, IntegersAndBoolsBecomeTheCallsWidestFloat) {
  const auto mixed = [](Value u) {
    return std::array{u * where(u > 0, 0.1, 0.3), u + ((u > 0) * 0.1), index_along(u, 0) / 3};
  };
  EXPECT_TRUE(
      gives(mixed, {{f64, {1, 1}}}, {{f64, {0.1, 0.1}}, {f64, {1.1, 1.1}}, {f64, {0, 1. / 3}}}));
  EXPECT_TRUE(gives([](Value n) { return n / 3; }, {{i32, {1}}}, {{f64, {1. / 3}}}));
  EXPECT_TRUE(gives([](Value u) { return u * (u > 0) / 3; }, {{f32, {1}}}, {{f64, {1.F / 3}}}));
}

TEST_P(Precision, RoundingLeavesAnIntegerAlone) {
  const Column odd = {i32, {16777217}};
  EXPECT_TRUE(gives([](Value n) { return std::array{floor(n), ceil(n), trunc(n), round(n)}; },
                    {odd}, {odd, odd, odd, odd}));
  EXPECT_TRUE(
      gives([](Value x) { return round(x); }, {{f32, {0.5, 4.5, -6.5}}}, {{f32, {1, 5, -7}}}));
}

TEST_P(Precision, ABoundaryIsWhereTheTensorsDtypeHasIt) {
  const auto edges = [](Value tenth, Value one) {
    return std::array{tenth == 0.1, tenth >= 0.1, floor_divide(tenth, 0.1), one < 1e6,
                      nextafter(one, 2)};
  };
  EXPECT_TRUE(
      gives(edges, {{f16, {0.1}}, {f16, {1}}},
            {{boolean, {1}}, {boolean, {1}}, {f16, {1}}, {boolean, {1}}, {f16, {1.0009765625}}}));
}

TEST_P(Precision, OnlyAConversionSaturatesAnInfinityOfE5m2) {
  using Bytes = std::vector<std::uint8_t>;
  const Bytes infinities = {0x7c, 0xfc, 0xfc, 0x7c};
  const Tensor x = Tensor::from(device(), infinities, {2, 2});
  const Fusion moved([](Value v) {
    const std::vector<Value> rows = split(v, 0, 2);
    const Value transposed = reshape(reshape(permute(v, {1, 0}), {-1}), {2, 2});
    return where(isinf(transposed), weft::concatenate({rows[0], rows[1]}, 0), v * 0);
  });
  const Fusion recast([](Value v) { return bit_cast(bit_cast(v, u8), e5m2); });
  for (const Form& form : {form_of("moved", moved), form_of("recast", recast), copy_source()}) {
    const Tensor y(device(), u8, {2, 2});
    form.run(stream(), out(y.bit_cast(e5m2)), in(x.bit_cast(e5m2)));
    EXPECT_EQ(y.to_vector<std::uint8_t>(), infinities) << form.name;
  }
  EXPECT_TRUE(gives([](Value v) { return cast(v, e5m2); }, {{f32, {INFINITY}}}, {{f32, {57344}}}));
}

TEST_P(Precision, CopysignSetsTheSignOfEveryNan) {
  const std::vector<Form> forms = {
      form_of("fusion", Fusion([](Value x) { return copysign(x, -1); })),
      form_of("source",
              weft::JitMap("f", "template <class T> T f(T x) { return copysign(x, T(-1)); }")),
      form_of("C's name", weft::JitMap("f", "float f(float x) { return ::copysignf(x, -1); }"))};
  for (const weft::DType dtype : {f16, bf16, f32, f64}) {
    for (const Form& form : forms) {
      // Only the top byte of each element differs from 0xff, which makes a positive NaN of any
      // float.
      const int size = bytes_of(dtype);
      std::vector<std::uint8_t> bytes(std::size_t{37} * size, 0xff);
      for (int top = size - 1; top < std::ssize(bytes); top += size) {
        bytes[top] = 0x7f;
      }
      const Tensor x = Tensor::from(device(), bytes);
      form.run(stream(), out(x.bit_cast(dtype)), in(x.bit_cast(dtype)));
      bytes = x.to_vector<std::uint8_t>();
      for (int top = size - 1; top < std::ssize(bytes); top += size) {
        ASSERT_GE(bytes[top], 0xfe) << form.name << " of " << dtype;
      }
    }
  }
}

TEST_P(Precision, AVarianceKeepsItsDigitsFarFromZero) {
  std::vector<float> values(1000);
  std::ranges::generate(
      values, [i = 0.]() mutable { return static_cast<float>(1e4 + std::sin(std::pow(i++, 2))); });
  const Tensor x = Tensor::from(device(), values);
  const Tensor results(device(), f32, {2});
  for (const Form& form : var_mean_forms(axes(0))) {
    form.run(stream(), out(results.select(0, 0), results.select(0, 1)), in(x));
    EXPECT_NEAR(results.to_vector<float>()[0], 0.5026742, 1e-6) << form.name;
  }
  EXPECT_TRUE(gives([](Value n) { return var(n, axes(0), 1, weft::keep_dims); },
                    {{i64, {1700000000, 1700000001, 1700000002}}}, {{f32, {1}}}));
}

TEST_P(Precision, WholePowersOfComplexNumbersAreExact) {
  EXPECT_TRUE(gives([](Value z) { return pow(z, 2); }, {{c64, {{3, 4}, {1, 1}}}},
                    {{c64, {{-7, 24}, {0, 2}}}}));
}

TEST_P(Precision, AUniformDrawHasItsDtypesDigitsAndStaysBelowOne) {
  const Fusion draw([](Value x, Value generator) { return uniform(x, generator); });
  const Tensor wide(device(), f64, {64});
  draw(stream(), out(wide), in(wide, weft::Philox{1, 0}));
  EXPECT_TRUE(std::ranges::any_of(wide.to_vector<double>(),
                                  [](double u) { return std::fmod(u * 0x1p53, 2) == 1; }));
  const Tensor narrow(device(), bf16, {4096});
  draw(stream(), out(narrow), in(narrow, weft::Philox{1, 0}));
  EXPECT_EQ(std::ranges::max(narrow.to_vector<weft::bf16>(), std::less<float>()), 1 - 0x1p-8F);
}

TEST_P(Precision, AUniformDrawStaysBelowOneInTheCoarsestFloats) {
  const Fusion same([](Value x) { return x; });
  const Tensor like(device(), f32, {512});
  for (const auto& [dtype, largest] :
       {std::pair{e2m1, 0.5F}, {e8m0, 0.5F}, {e5m2, 0.875F}, {e4m3fnuz, 0.9375F}}) {
    const Fusion draw([dtype](Value x, Value generator) {
      const Value drawn = uniform(x, generator);
      return std::array{drawn, cast(drawn, dtype)};
    });
    const Tensor stored(device(), dtype, {512});
    const Tensor widened(device(), f32, {512});
    draw(stream(), out(stored, widened), in(like, weft::Philox{1, 0}));
    EXPECT_EQ(std::ranges::max(widened.to_vector<float>()), largest);
    same(stream(), out(widened), in(stored));
    EXPECT_EQ(std::ranges::max(widened.to_vector<float>()), largest);
  }
}

TEST_P(Precision, AScalarThatWouldWrapIsRefusedAtEachCall) {
  const Fusion bounded([](Value a, Value s) { return minimum(a, s - 1); });
  Arena arena(device());
  const View a = arena.with_values(i8, {5});
  const weft::Launch launch = bounded.prepare(device(), out(a), in(a, 7));
  launch(stream());
  EXPECT_TRUE(refuses([&] { bounded(stream(), out(a), in(a, 200)); }, {"199", "input 1", "i8"}));
  EXPECT_TRUE(refuses([&] { launch(stream(), out(a), in(a, 200)); }, {"199", "input 1", "i8"}));
  EXPECT_TRUE(arena.matches());
}

TEST_P(Precision, TheBitsOfABoolAreZeroOrOne) {
  EXPECT_TRUE(
      gives([](Value flag) { return bit_cast(flag, u8); }, {{boolean, {1, 0}}}, {{u8, {1, 0}}}));
}

}  // namespace
}  // namespace test
