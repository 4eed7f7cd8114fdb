// Every decision for a GPU is made here without one.
#include <cstdint>

#include "tests/support/devices.hpp"
#include "weft/device/math/divider.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::DType;
using weft::in;
using weft::out;
using weft::View;
using enum weft::DType;

constexpr std::int64_t many = 1 << 24;

View of(DType dtype, const Dims& shape = {many}, int alignment = 256) {
  return View::placeholder(dtype, shape, alignment);
}

weft::Plan plan(const weft::Outputs& outputs, const weft::Inputs& inputs,
                const weft::Options& options = {}) {
  static const weft::JitMap f("f", "template <class T> T f();");
  return f.plan(weft::Target::parse("sm_90"), outputs, inputs, options);
}

template <class... Stored>
std::string explain_sum(const weft::Outputs& outputs, const weft::Inputs& inputs) {
  return weft::plan_map<Stored...>(weft::Target::parse("sm_90"), outputs, inputs,
                                   std::plus<float>())
      .explain();
}

TEST(Planning, VectorsFollowTheElementSize) {
  EXPECT_TRUE(contains_all(plan(out(of(u8)), in(of(u8))).explain(),
                           {"16 elements a vector", "input 0: u8, vectorised, 16 bytes"}));
  EXPECT_TRUE(contains_all(plan(out(of(f32)), in(of(f32))).explain(), {"4 elements a vector"}));
  EXPECT_TRUE(contains_all(plan(out(of(c128)), in(of(c128))).explain(),
                           {"1 element a vector", "vectorised, 16 bytes"}));
}

TEST(Planning, OperandsOfDifferentTypesStayVectorised) {
  const auto where = [](bool condition, float a, float b) { return condition ? a : b; };
  const weft::Inputs inputs = in(of(boolean), of(bf16), of(bf16));
  for (const weft::Plan& planned :
       {plan(out(of(bf16)), inputs),
        weft::plan_map(weft::Target::parse("sm_90"), out(of(bf16)), inputs, where)}) {
    EXPECT_TRUE(contains_all(
        planned.explain(), {"output 0: bf16, vectorised, 16 bytes", "input 0: boolean, vectorised",
                            "input 2: bf16, vectorised, 16 bytes"}));
    EXPECT_EQ(planned.bytes_moved(), 7 * many);
  }
  for (const std::string& text : {plan(out(of(f32)), in(of(f32), of(bf16))).explain(),
                                  explain_sum(out(of(f32)), in(of(f32), of(bf16)))}) {
    EXPECT_TRUE(
        contains_all(text, {"input 0: f32, vectorised, 16 bytes", "input 1: bf16, vectorised"}));
    EXPECT_FALSE(contains_all(text, {"general kernel"}));
  }
}

TEST(Planning, AccessIsChosenForEachOperand) {
  const Dims shape = {64, 512};
  const weft::Plan planned =
      plan(out(of(f32, shape)),
           in(of(f32, {512}), of(f32, {64, 1}), of(f32, {64, 1024}).slice(1, 0, 1024, 2),
              of(f32, shape, 4), of(f32, {64, 514}).slice(1, 0, 512), 2.0));
  EXPECT_TRUE(
      contains_all(planned.explain(),
                   {"output 0: f32, vectorised, 16 bytes", "input 0: f32, vectorised, 16 bytes",
                    "input 1: f32, broadcast", "input 2: f32, strided: 2 elements apart",
                    "input 3: f32, one element at a time: rows are aligned to only 4 bytes",
                    "input 4: f32, vectorised, 8 bytes", "input 5: f64, scalar"}));
  EXPECT_EQ(planned.bytes_moved(), 4 * ((4 * 64 * 512) + 512 + 64));
}

TEST(Planning, AxesAreOrderedByTheOutputAndMerged) {
  const View turned = of(f32, {4, 1, 5, 6}).permute({3, 1, 0, 2}).flip(0);
  EXPECT_TRUE(contains_all(plan(out(turned), in(turned)).explain(),
                           {"shape [6, 1, 4, 5], walked as [120]"}));
  EXPECT_TRUE(contains_all(plan(out(of(f32, {4, 5, 6, 7})), in(of(f32, {5, 1, 1}))).explain(),
                           {"walked as [4, 5, 42]"}));
}

TEST(Planning, OffsetsAreWideOnlyWhereTheyMustBe) {
  const auto indexing = [](const View& view) {
    return plan(out(of(u8, view.shape())), in(view)).explain();
  };
  EXPECT_TRUE(contains_all(indexing(of(u8, {1LL << 31})), {"32-bit offsets, 1 launch"}));
  EXPECT_TRUE(contains_all(indexing(of(u8, {(1LL << 31) + 1})), {"64-bit offsets, 2 launches"}));
  EXPECT_TRUE(contains_all(indexing(View(nullptr, u8, {3}, {(1 << 30) + 1})),
                           {"64-bit offsets, 1 launch"}));
  EXPECT_TRUE(contains_all(indexing(View(nullptr, u8, {3}, {-(1 << 30) - 1})), {"64-bit offsets"}));
  EXPECT_TRUE(contains_all(explain_sum(out(of(f32, {1LL << 31})), in(of(f32, {1LL << 31}), 1)),
                           {"32-bit offsets, 4 launches"}));
  EXPECT_TRUE(
      contains_all(explain_sum(out(of(f32, {3})), in(View(nullptr, f32, {3}, {1 << 30}), 1)),
                   {"64-bit offsets, 1 launch"}));
}

TEST(Planning, SmallProblemsGiveEachThreadLess) {
  const weft::Options options{.tuning = weft::Tuning{.block_threads = 64, .thread_bytes = 64}};
  EXPECT_TRUE(contains_all(plan(out(of(f32)), in(of(f32)), options).explain(),
                           {"4 vectors a thread, 64 threads"}));
  EXPECT_TRUE(contains_all(plan(out(of(f32, {999})), in(of(f32, {999})), options).explain(),
                           {"1 vector a thread", "tail: 3 elements"}));
}

TEST(Planning, SizesAndScalarsLeaveTheSourceAlone) {
  const std::string source = plan(out(of(f32)), in(of(f32), 1.0)).source();
  EXPECT_TRUE(contains_all(source, {"template <class T> T f();", "WEFT_WAVE_SIZE 32"}));
  for (const int size : {1, 3, 1000, 1 << 20}) {
    EXPECT_EQ(plan(out(of(f32, {size})), in(of(f32, {size}), 0.5 * size)).source(), source);
  }
}

TEST(Planning, ALambdaHasAFastKernelForTheDtypesThatTheCallNames) {
  EXPECT_TRUE(contains_all(explain_sum(out(of(e4m3fn)), in(of(bf16), 1)), {"general kernel"}));
  const std::string named = explain_sum<weft::e4m3fn>(out(of(e4m3fn)), in(of(bf16), 1));
  EXPECT_FALSE(contains_all(named, {"general kernel"}));
  EXPECT_TRUE(contains_all(named, {"output 0: e4m3fn, vectorised"}));
}

TEST(Planning, AmdTargetsHaveTheirOwnWaveSizeAndTuning) {
  EXPECT_EQ(weft::Target::parse("gfx942:xnack-:sramecc+").architecture, "gfx942:sramecc+:xnack-");
  const weft::JitMap f("f", "template <class T> T f();");
  const auto plan_for = [&](const char* name) {
    return f.plan(weft::Target::parse(name), out(of(u8, {4096, 4096})),
                  in(of(u8, {4096, 4096}), of(u8, {4096})));
  };
  EXPECT_TRUE(contains_all(
      plan_for("gfx942").explain(),
      {"16 elements a vector", "256 threads", "wave size 64", "; non-temporal\n  input 1"}));
  EXPECT_FALSE(contains_all(plan_for("gfx942").explain(), {"; non-temporal\n  bytes moved"}))
      << "a broadcast input is reused";
  EXPECT_FALSE(contains_all(plan_for("gfx90a").explain(), {"non-temporal"}));
  EXPECT_TRUE(contains_all(plan_for("gfx90a").source(), {"WEFT_WAVE_SIZE 64"}));
  EXPECT_TRUE(contains_all(plan_for("gfx1100").source(), {"WEFT_WAVE_SIZE 32"}));
}

TEST(Planning, RefusesBadTargetsAndTunings) {
  for (const char* name :
       {"", "sm_", "sm_9x", "sm_090", "sm_35", "compute_90", "sm_99999999999", "gfx", "gfx803",
        "gfx9420", "gfx942:", "gfx942:xnack", "gfx942:xnack+:xnack-"}) {
    EXPECT_TRUE(refuses([&] { weft::Target::parse(name); }, {name, "architecture"}));
  }
  const auto tuned = [](weft::Tuning tuning) {
    return [=] { plan(out(of(f32)), in(), {.tuning = tuning}); };
  };
  EXPECT_TRUE(refuses(tuned({.block_threads = 48}), {"block_threads is 48", "wave size 32"}));
  EXPECT_TRUE(refuses(tuned({.thread_bytes = 0}), {"thread_bytes is 0"}));
  EXPECT_TRUE(refuses(tuned({.vector_bytes = 24}), {"vector_bytes is 24"}));
}

TEST(FastDivision, IsExactAtTheEdges) {
  constexpr std::uint32_t limit = 1U << 31;
  std::vector<std::uint32_t> divisors = {limit, limit - 1};
  for (std::uint32_t small = 1; small < 2000; ++small) {
    divisors.insert(divisors.end(), {small, limit / small, (limit / (small + 1)) + 1});
  }
  for (const std::uint32_t divisor : divisors) {
    const auto divider = weft::detail::Divider::by(divisor);
    const std::uint32_t top = (limit - 1) / divisor * divisor;
    for (const std::uint32_t near : {0U, divisor - 1, divisor, top - 1, top, limit - 1}) {
      const std::uint32_t dividend = near % limit;
      std::uint32_t quotient = dividend;
      ASSERT_EQ(divider.split(quotient), dividend % divisor) << dividend << " / " << divisor;
      ASSERT_EQ(quotient, dividend / divisor);
    }
  }
}

}  // namespace
}  // namespace test
