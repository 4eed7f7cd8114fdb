// Code that some releases of ptxas compile wrongly.
#include <algorithm>
#include <climits>

#include "backends/cuda/ptxas_faults.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::DType;
using weft::in;
using weft::out;
using weft::Value;
using weft::View;
using weft::detail::cuda::avoid_ptxas_faults;
using enum weft::DType;

WEFT_DEVICE_SUITE(PtxasFaults);

Real smallest_of(std::span<const Number> values) {
  return std::ranges::min(values, {}, [](Number value) { return value.real(); }).real();
}

TEST_P(PtxasFaults, TheLargestOfThreeNegatedIntegers) {
  const auto source = [](const std::string& body) {
    return form_of("source",
                   weft::JitMap("f", "template <class T> T f(T a, T b, T c) {" + body + "}"));
  };
  const std::vector<Form> forms = {
      form_of("fusion",
              weft::Fusion([](Value a, Value b, Value c) { return maximum(maximum(-a, -b), -c); })),
      source("return max(max(T(-a), T(-b)), T(-c));"),
      source("T m = 0 - a; if (m < T(b * -1)) m = b * -1; return T(~c + 1) > m ? ~c + 1 : m;")};
  for (const DType dtype : {i8, i16, i32, i64}) {
    for (const Form& form : forms) {
      Arena arena(device());
      const std::vector x = {arena.small_values(dtype, {{999}}), arena.small_values(dtype, {{999}}),
                             arena.small_values(dtype, {{999}})};
      const View y = arena.allocate(dtype, {{999}});
      form.run(stream(), out(y), in(x));
      arena.expect(y, x,
                   [](auto values, std::int64_t /*index*/) { return 0 - smallest_of(values); });
      EXPECT_TRUE(arena.matches()) << form.name << " of " << dtype;
    }
  }
}

TEST_P(PtxasFaults, TheSameInALambda) {
  Arena arena(device());
  const std::vector x = {arena.small_values(i32, {{999}}), arena.small_values(i32, {{999}}),
                         arena.small_values(i32, {{999}})};
  const View y = arena.allocate(i32, {{999}});
  const View positions = arena.allocate(i32, {{999}});
  negated_maximum_lambda().run(stream(), out(y, positions), in(x));
  arena.expect(y, x, [](auto values, std::int64_t /*index*/) { return 0 - smallest_of(values); });
  arena.expect(positions, {},
               [](auto /*values*/, std::int64_t index) { return static_cast<Real>(index); });
  EXPECT_TRUE(arena.matches());
}

TEST_P(PtxasFaults, TheSameInAReduction) {
  const weft::Fusion largest(
      [](Value x) { return std::pair{max(-x, weft::axes(1)), argmax(-x, weft::axes(1))}; });
  for (const DType dtype : {i16, i32}) {
    Arena arena(device());
    const View x =
        arena.allocate(dtype, {{4, GetParam().starts_with("simulated") ? 3000 : 342644}});
    const View tops = arena.allocate(dtype, {{4}});
    const View places = arena.allocate(i64, {{4}});
    largest(stream(), out(tops, places), in(x));
    const auto negated = [&](Group group) {
      std::ranges::transform(group, group.begin(),
                             [&](Number one) { return convert(0 - one.real(), i64, dtype); });
      return group;
    };
    expect_reduced(arena, places, x, weft::axes(1),
                   [&](const Group& row) { return argmax_of(negated(row)); });
    expect_reduced(arena, tops, x, weft::axes(1), [&](const Group& row) {
      return negated(row)[static_cast<int>(argmax_of(negated(row)).real())];
    });
    EXPECT_TRUE(arena.matches()) << dtype;
  }
}

TEST_P(PtxasFaults, ATieAtTheLowestValueGoesToTheFirst) {
  const auto x = weft::Tensor::from(device(), std::vector<short>(6000, SHRT_MIN), {2, 3000});
  const weft::Tensor places(device(), i64, {2});
  weft::JitReduce("argmax")(stream(), out(places), in(x), weft::axes(1));
  EXPECT_EQ(places.to_vector<std::int64_t>(), std::vector<std::int64_t>({0, 0}));
}

TEST_P(PtxasFaults, AFlagAsTheBitsOfAnF16IsItsSmallestNumber) {
  const weft::Fusion fusion([](Value flag) { return bit_cast(cast(flag, u16), f16); });
  const weft::JitMap source("f",
                            "float f(uint16_t v) { return __builtin_bit_cast(weft::f16, v); }");
  for (const Form& form : {form_of("fusion", fusion), form_of("source", source)}) {
    Arena arena(device());
    const View flags = arena.small_values(boolean, {{2, 528}, std::nullopt, 1});
    const View y = arena.allocate(f32, {{2, 528}, std::nullopt, 4});
    form.run(stream(), out(y), in(flags));
    arena.expect(y, {flags}, [](auto x, std::int64_t /*index*/) { return x[0] * 0x1p-24L; });
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST(MendedPtx, AFlagIsHiddenOnlyWhereItIsReadAsAnF16) {
  const std::string flag = "selp.u32 %r1, 1, 0, %p1;";
  const std::string use = " cvt.u16.u32 %rs1, %r1; cvt.f32.f16 %f1, %rs1;";
  EXPECT_EQ(avoid_ptxas_faults(flag + use, 75), flag + " prmt.b32 %r1, %r1, 0, 0x3210;" + use);
  EXPECT_EQ(avoid_ptxas_faults(flag + " cvt.f32.f16 %f1, %rs1;", 75), std::nullopt);
}

TEST(MendedPtx, ExtremesAreKeptApartOnlyWhereAnOperandIsNegated) {
  const std::string extremes = "$L1:\n\tmax.s32 %r4, %r2, %r3;\n\t@%p1 max.s32 %r6, %r4, %r5;\n";
  for (const std::string negation :
       {"neg.s32 %r2, %r1;", "mov.u32 %r9, 0; sub.s32 %r2, %r9, %r1;", "mul.lo.s32 %r5, %r1, -1;",
        "mov.b32 %r2, %r8; neg.s64 %rd1, %rd2; cvt.u32.u64 %r8, %rd1;"}) {
    EXPECT_EQ(avoid_ptxas_faults(negation + extremes, 90),
              negation +
                  "$L1:\n\tmax.s32 %r4, %r2, %r3; prmt.b32 %r4, %r4, 0, 0x3210;\n"
                  "\t@%p1 max.s32 %r6, %r4, %r5; prmt.b32 %r6, %r6, 0, 0x3210;\n");
  }
  for (const std::string other :
       {"sub.s32 %r2, %r9, %r1;", "neg.s32 %r7, %r1; and.b32 %r2, %r7, 15;"}) {
    EXPECT_EQ(avoid_ptxas_faults(other + extremes, 90), std::nullopt);
  }
}

}  // namespace
}  // namespace test
