#include <algorithm>
#include <array>
#include <cstdint>

#include "tests/support/devices.hpp"
#include "tests/support/reference.hpp"

namespace test {
namespace {

using weft::DType;
using weft::in;
using enum weft::DType;

weft::View of(DType dtype) {
  return weft::View::placeholder(dtype, {4});
}

/// The name of the T that a function given as source gets.
std::string compute_type(const weft::Inputs& inputs, const weft::Options& options = {},
                         DType output = c128) {
  static const weft::JitMap f("f", "template <class T> T f();");
  const std::string text =
      f.plan(weft::Target::parse("host"), weft::out(of(output)), inputs, options).explain();
  return text.substr(2, text.find('>') - 2);
}

TEST(Promotion, TheHighestKindWinsThenTheWidestType) {
  using weft::detail::promote;
  EXPECT_EQ(promote(boolean, boolean), boolean);
  EXPECT_EQ(promote(boolean, u8), u8);
  EXPECT_EQ(promote(i64, f16), f16);
  EXPECT_EQ(promote(u8, i8), i16);
  EXPECT_EQ(promote(u16, i64), i64);
  EXPECT_EQ(promote(u32, i8), i64);
  EXPECT_EQ(promote(u32, u8), u32);
  EXPECT_EQ(promote(f16, bf16), f32);
  EXPECT_EQ(promote(e4m3fn, e4m3fn), e4m3fn);
  EXPECT_EQ(promote(e4m3fn, e5m2), f32);
  EXPECT_EQ(promote(e5m2, f16), f32);
  EXPECT_EQ(promote(e5m2, f64), f64);
  EXPECT_EQ(promote(c32, f16), c32);
  EXPECT_EQ(promote(c32, bf16), c64);
  EXPECT_EQ(promote(c64, f64), c128);
  EXPECT_EQ(promote(c32, i64), c32);
}

TEST(Promotion, TheOrderOfInputsNeverMatters) {
  const auto outcome = [](const std::array<DType, 3>& types) {
    try {
      return compute_type(in(of(types[0]), of(types[1]), of(types[2])));
    } catch (const weft::ArgumentError&) {
      return std::string("refused");
    }
  };
  for (const DType a : all_dtypes()) {
    for (const DType b : all_dtypes()) {
      for (const DType c : all_dtypes()) {
        ASSERT_EQ(outcome({a, b, c}), outcome({b, c, a})) << a << " " << b << " " << c;
      }
    }
  }
}

TEST(Promotion, NarrowFloatsComputeInSinglePrecision) {
  EXPECT_EQ(compute_type(in(of(bf16))), "f32");
  EXPECT_EQ(compute_type(in(of(i64), of(e4m3fn))), "f32");
  EXPECT_EQ(compute_type(in(of(c32))), "c64");
  EXPECT_EQ(compute_type(in(of(f64)), {.compute_type = f16}), "f32");
}

TEST(Promotion, AScalarSetsTheKindButNotTheWidth) {
  EXPECT_EQ(compute_type(in(of(i32), 2.5), {}, f32), "f32");
  EXPECT_EQ(compute_type(in(2.5, of(f16))), "f32");
  EXPECT_EQ(compute_type(in(of(boolean), 1)), "i64");
  EXPECT_EQ(compute_type(in(of(u8), 1LL)), "u8");
  EXPECT_EQ(compute_type(in(of(f64), std::complex<float>())), "c128");
  EXPECT_EQ(compute_type(in(of(i8), std::complex<double>()), {}, c64), "c64");
  EXPECT_EQ(compute_type(in(of(i32), weft::arg(2.5))), "i32");
}

TEST(Promotion, AnIntegerThatBecomesAFloatKeepsTheWidthOfItsOutput) {
  EXPECT_EQ(compute_type(in(of(i32), 2.5), {}, f64), "f64");
  EXPECT_EQ(compute_type(in(of(i32), 2.5), {}, f16), "f32");
  EXPECT_EQ(compute_type(in(of(i8), std::complex<double>()), {}, c128), "c128");
}

TEST(Promotion, OnlyWithNoTensorInputDoesTheOutputSetTheKind) {
  EXPECT_EQ(compute_type(in(), {}, i16), "i16");
  EXPECT_EQ(compute_type(in(0.1), {}, f64), "f64");
  EXPECT_EQ(compute_type(in(of(u8)), {}, f64), "u8");
}

TEST(Promotion, RefusesWhatNoTypeHolds) {
  EXPECT_TRUE(refuses([] { compute_type(in(of(u64), of(i8))); }, {"input 1", "i8", "u64"}));
  EXPECT_EQ(compute_type(in(of(u64), of(i8)), {.compute_type = f64}), "f64");
  EXPECT_TRUE(refuses([] { compute_type(in(of(u8), 256)); }, {"input 1", "256", "u8"}));
  EXPECT_TRUE(refuses([] { compute_type(in(of(u64), -1)); }, {"input 1", "-1", "u64"}));
  EXPECT_TRUE(refuses([] { compute_type(in(of(i8), -129)); }, {"-129"}));
  EXPECT_TRUE(refuses([] { compute_type(in(of(i64), 1ULL << 63)); }, {"9223372036854775808"}));
  EXPECT_EQ(compute_type(in(of(i8), -128, 127U)), "i8");
}

}  // namespace
}  // namespace test
