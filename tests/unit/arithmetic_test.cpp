#include <climits>
#include <cmath>
#include <cstdint>
#include <limits>

#include "tests/support/devices.hpp"

namespace test {
namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

static_assert(std::is_same_v<decltype(weft::exp(1)), float>);
static_assert(std::is_same_v<decltype(weft::exp(weft::bf16(1))), float>);
static_assert(std::is_same_v<decltype(weft::abs(std::int8_t{1})), signed char>);
static_assert(std::is_same_v<decltype(weft::maximum(1U, -1)), long long>);

TEST(Arithmetic, DivisionFollowsPythonOrC) {
  EXPECT_EQ(weft::remainder(-6, 5), 4);
  EXPECT_EQ(weft::remainder(6, -5), -4);
  EXPECT_EQ(weft::floor_divide(-7, 3), -3);
  EXPECT_EQ(weft::fmod(-7, 3), -1);
  EXPECT_EQ(weft::trunc_divide(-7, 3), -2);
  EXPECT_EQ(weft::remainder(-7.5, 2.0), 0.5);
  EXPECT_TRUE(std::signbit(weft::remainder(4.0, -2.0)));
  EXPECT_EQ(weft::floor_divide(1.0, 0.1), 9.0);
  EXPECT_EQ(weft::floor_divide(-1.F, infinity), -1.F);
  EXPECT_EQ(weft::floor_divide(-1.F, 0.F), -infinity);
}

TEST(Arithmetic, IntegerOperationsAreDefinedEverywhere) {
  for (const volatile int divisor : {0, -1}) {
    EXPECT_EQ(weft::remainder(INT_MIN, divisor), 0);
    EXPECT_EQ(weft::floor_divide(INT_MIN, divisor), divisor == 0 ? 0 : INT_MIN);
  }
  EXPECT_EQ(weft::floor_divide(UINT_MAX, UINT_MAX), 1U);
  EXPECT_EQ(weft::abs(INT_MIN), INT_MIN);
  EXPECT_EQ(weft::pow(3, 4), 81);
  EXPECT_EQ(weft::pow(2, 32), 0);
  EXPECT_EQ(weft::pow(2, -1), 0);
  EXPECT_EQ(weft::pow(-1, -3), -1);
  EXPECT_EQ(weft::pow(-1, -4), 1);
}

TEST(Arithmetic, ExtremesPassNanOnOrSkipIt) {
  for (const float result :
       {weft::maximum(0.F, nan), weft::maximum(nan, 0.F), weft::minimum(0.F, nan),
        weft::minimum(nan, 0.F), weft::clamp(nan, 0, 1), weft::clamp(0.5F, nan, 1),
        weft::clamp(0.5F, 0, nan)}) {
    EXPECT_TRUE(std::isnan(result));
  }
  for (const float result :
       {weft::fmax(2.F, nan), weft::fmax(nan, 2.F), weft::fmin(2.F, nan), weft::fmin(nan, 2.F)}) {
    EXPECT_EQ(result, 2.F);
  }
  EXPECT_FALSE(std::signbit(weft::maximum(-0.F, 0.F)));
  EXPECT_FALSE(std::signbit(weft::maximum(0.F, -0.F)));
  EXPECT_TRUE(std::signbit(weft::minimum(0.F, -0.F)));
  EXPECT_EQ(weft::clamp(7, -1, 5), 5);
}

TEST(Arithmetic, TheRestHaveTheirUsualValues) {
  EXPECT_EQ(weft::rint(2.5), 2.0);
  EXPECT_EQ(weft::round(2.5), 3.0);
  EXPECT_EQ(weft::lerp(1e30F, 1.F, 1.F), 1.F);
  EXPECT_EQ(weft::lerp(2.F, 4.F, 0.25F), 2.5F);
  EXPECT_EQ(weft::where(false, 1, 2.5), 2.5);
  EXPECT_EQ(weft::sigmoid(-infinity), 0.F);
  EXPECT_DOUBLE_EQ(weft::silu(1.0), 0.7310585786300049);
  EXPECT_DOUBLE_EQ(weft::gelu(1.0), 0.8413447460685429);
  EXPECT_DOUBLE_EQ(weft::gelu_tanh(1.0), 0.8411919906082768);
  const auto [first, second] = weft::tuple{1, 2.5};
  EXPECT_EQ(first + second, 3.5);
}

}  // namespace
}  // namespace test
