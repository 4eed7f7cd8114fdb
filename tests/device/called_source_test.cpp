// Source text that a fusion calls.
#include "tests/support/fusion_fixture.hpp"

namespace test {
namespace {

using weft::call;
using weft::Value;
using enum weft::DType;

class CalledSource : public FusionTest {};
WEFT_ON_EACH_DEVICE(CalledSource);

TEST_P(CalledSource, IsCalledInThePromotedType) {
  const auto twice = [](Value a, Value b) {
    const char* source = "template <class T> T mix(T a, T b) { return a / b; }";
    return call("mix", source, {a, b}) + call("mix", source, {a, 4.0});
  };
  EXPECT_TRUE(gives(twice, {{i32, {7, 9}}, {i8, {2, 5}}}, {{f32, {4.75, 3.25}}}));
}

TEST_P(CalledSource, MayHaveTheNameOfAnOperation) {
  for (const std::string name : {"cast", "convert", "where"}) {
    const std::string source = "template <class T> T " + name + "(T v) { return v + 1; }";
    EXPECT_TRUE(gives([&](Value x) { return call(name, source, {x}); }, {{f32, {1}}}, {{f32, {2}}}))
        << name;
  }
}

TEST_P(CalledSource, TakesEachArgumentStraightToItsParameter) {
  const char* source = "template <class T> T odd(T v, long long n) { return v * (n % 2); }";
  EXPECT_TRUE(gives([&](Value x, Value n) { return call("odd", source, {x, n}); },
                    {{f32, {3}}, {i64, {(1 << 24) + 1}}}, {{f32, {3}}}));
  EXPECT_TRUE(refuses(
      [&] {
        gives([&](Value x) { return call("odd", source, {x, 2.5}); }, {{f32, {3}}}, {{f32, {0}}});
      },
      {"2.5", "i64"}));
}

TEST_P(CalledSource, SeesOnlyItsOwnNamesAndMacros) {
  const auto both = [](Value x) {
    return std::array{
        call("f", "#define K 2\ntemplate <class T> T f(T v) { return v * K; }", {x}),
        call("f", "#define K 3\ntemplate <class T> T f(T v) { return v * K; }", {x}),
        call(
            "f",
            "#include <cmath>\nconstexpr int K = 5;\ntemplate <class T> T f(T v) { return v + K; }",
            {x})};
  };
  EXPECT_TRUE(gives(both, {{f32, {1}}}, {{f32, {2}}, {f32, {3}}, {f32, {6}}}));
}

}  // namespace
}  // namespace test
