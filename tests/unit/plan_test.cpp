// Every decision for a GPU is made here without one.
#include <cstdint>

#include "tests/support/devices.hpp"
#include "tests/support/plans.hpp"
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
weft::Plan plan_sum(const weft::Outputs& outputs, const weft::Inputs& inputs) {
  return weft::plan_map<Stored...>(weft::Target::parse("sm_90"), outputs, inputs,
                                   std::plus<float>());
}

std::vector<std::int64_t> walked_extents(const weft::Plan& planned) {
  const weft::detail::Problem& problem = work_of<weft::detail::MapWork>(planned).problem();
  return {problem.extents.begin(), problem.extents.begin() + problem.rank};
}

TEST(Planning, VectorsFollowTheElementSize) {
  for (const auto& [dtype, vector] : {std::pair{u8, 16}, {f32, 4}, {c128, 1}}) {
    const weft::Plan planned = plan(out(of(dtype)), in(of(dtype)));
    EXPECT_EQ(map_plan(planned).cut.vector, vector);
    EXPECT_EQ(vector_bytes(planned), (Widths{16, 16}));
  }
}

TEST(Planning, OperandsOfDifferentTypesStayVectorised) {
  const auto where = [](bool condition, float a, float b) { return condition ? a : b; };
  const weft::Inputs inputs = in(of(boolean), of(bf16), of(bf16));
  for (const weft::Plan& planned :
       {plan(out(of(bf16)), inputs),
        weft::plan_map(weft::Target::parse("sm_90"), out(of(bf16)), inputs, where)}) {
    EXPECT_EQ(vector_bytes(planned), (Widths{16, 8, 16, 16}));
    EXPECT_EQ(planned.bytes_moved(), 7 * many);
  }
  const weft::Plan lambda = plan_sum(out(of(f32)), in(of(f32), of(bf16)));
  EXPECT_FALSE(map_plan(lambda).prebuilt->is_general);
  for (const weft::Plan& planned : {plan(out(of(f32)), in(of(f32), of(bf16))), lambda}) {
    EXPECT_EQ(vector_bytes(planned), (Widths{16, 16, 8}));
  }
}

TEST(Planning, AccessIsChosenForEachOperand) {
  using weft::detail::Access;
  const Dims shape = {64, 512};
  const weft::Plan planned =
      plan(out(of(f32, shape)),
           in(of(f32, {512}), of(f32, {64, 1}), of(f32, {64, 1024}).slice(1, 0, 1024, 2),
              of(f32, shape, 4), of(f32, {64, 514}).slice(1, 0, 512), 2.0));
  EXPECT_EQ(vector_bytes(planned), (Widths{16, 16, 0, 0, 4, 8, 0}));
  const auto operands = map_plan(planned).operands;
  EXPECT_EQ(operands[2].access, Access::broadcast);
  EXPECT_EQ(operands[3].access, Access::strided);
  EXPECT_EQ(operands[6].access, Access::scalar);
  EXPECT_EQ(planned.bytes_moved(), 4 * ((4 * 64 * 512) + 512 + 64));
}

TEST(Planning, AxesAreOrderedByTheOutputAndMerged) {
  const View turned = of(f32, {4, 1, 5, 6}).permute({3, 1, 0, 2}).flip(0);
  EXPECT_EQ(Dims(walked_extents(plan(out(turned), in(turned)))), Dims{120});
  EXPECT_EQ(Dims(walked_extents(plan(out(of(f32, {4, 5, 6, 7})), in(of(f32, {5, 1, 1}))))),
            (Dims{42, 5, 4}));
}

TEST(Planning, OffsetsAreWideOnlyWhereTheyMustBe) {
  using BitsAndLaunches = std::pair<int, std::int64_t>;
  const auto indexing = [](const weft::Plan& planned) {
    return BitsAndLaunches(map_plan(planned).wide_offsets ? 64 : 32, planned.launches());
  };
  const auto copying = [&](const View& view) {
    return indexing(plan(out(of(u8, view.shape())), in(view)));
  };
  EXPECT_EQ(copying(of(u8, {1LL << 31})), BitsAndLaunches(32, 1));
  EXPECT_EQ(copying(of(u8, {(1LL << 31) + 1})), BitsAndLaunches(64, 2));
  EXPECT_EQ(copying(View(nullptr, u8, {3}, {(1 << 30) + 1})), BitsAndLaunches(64, 1));
  EXPECT_EQ(copying(View(nullptr, u8, {3}, {-(1 << 30) - 1})), BitsAndLaunches(64, 1));
  EXPECT_EQ(indexing(plan_sum(out(of(f32, {1LL << 31})), in(of(f32, {1LL << 31}), 1))),
            BitsAndLaunches(32, 4));
  EXPECT_EQ(indexing(plan_sum(out(of(f32, {3})), in(View(nullptr, f32, {3}, {1 << 30}), 1))),
            BitsAndLaunches(64, 1));
}

TEST(Planning, SmallProblemsGiveEachThreadLess) {
  const weft::Options options{.tuning = weft::Tuning{.block_threads = 64, .thread_bytes = 64}};
  const auto large = map_plan(plan(out(of(f32)), in(of(f32)), options));
  EXPECT_EQ(large.slots_per_thread, 4);
  EXPECT_EQ(large.block_threads, 64);
  EXPECT_EQ(map_plan(plan(out(of(f32, {999})), in(of(f32, {999})), options)).slots_per_thread, 1);
}

TEST(Planning, OverlappingViewsAreReadOnce) {
  // Plans never follow a pointer.
  alignas(16) static float memory[1];
  const View x(memory, {100, 1000});
  const auto bytes_read = [](const weft::Inputs& inputs) {
    const View y = of(u8, inputs[0].view().shape());
    return (plan(out(y), inputs).bytes_moved() - y.size()) / 4;
  };
  EXPECT_EQ(bytes_read(in(x, x)), 100'000);
  EXPECT_EQ(bytes_read(in(x.slice(1, 0, 10), x.slice(1, 2, 12))), 1200);
  EXPECT_EQ(bytes_read(in(x.slice(1, 0, 10), x.slice(1, 500, 510))), 2000);
  EXPECT_EQ(bytes_read(in(x.slice(1, 0, 1000, 2), x.slice(1, 1, 1000, 2))), 100'000);
  EXPECT_EQ(bytes_read(in(x.slice(0, 1, 100), x.slice(0, 0, 99).flip(1))), 100'000);
  EXPECT_EQ(bytes_read(in(View(memory, {998, 3}, {1, 1}))), 1000) << "sliding windows";
  EXPECT_EQ(bytes_read(in(of(f32, {50}), of(f32, {50}))), 100) << "placeholders are apart";
}

TEST(Planning, AnIndexedInputCountsWhatIsGathered) {
  const View table = of(f32, {1000, 64});
  const auto bytes_for = [&](std::int64_t rows) {
    return plan(out(of(u8, {rows, 64})), in(indexed(table, 0, of(i32, {rows})))).bytes_moved();
  };
  EXPECT_EQ(bytes_for(10), (10 * 64 * 5) + (10 * 4));
  EXPECT_EQ(bytes_for(5000), (1000 * 64 * 4) + (5000 * (64 + 4)));
}

TEST(Planning, SizesAndScalarsLeaveTheSourceAlone) {
  const std::string source = plan(out(of(f32)), in(of(f32), 1.0)).source();
  EXPECT_TRUE(contains_all(source, {"template <class T> T f();", "WEFT_WAVE_SIZE 32"}));
  for (const int size : {1, 3, 1000, 1 << 20}) {
    EXPECT_EQ(plan(out(of(f32, {size})), in(of(f32, {size}), 0.5 * size)).source(), source);
  }
}

TEST(Planning, ALambdaHasAFastKernelForTheDtypesThatTheCallNames) {
  EXPECT_TRUE(map_plan(plan_sum(out(of(e4m3fn)), in(of(bf16), 1))).prebuilt->is_general);
  const weft::Plan named = plan_sum<weft::e4m3fn>(out(of(e4m3fn)), in(of(bf16), 1));
  EXPECT_FALSE(map_plan(named).prebuilt->is_general);
  EXPECT_GT(vector_bytes(named)[0], 1);
}

TEST(Planning, AmdTargetsHaveTheirOwnWaveSizeAndTuning) {
  EXPECT_EQ(weft::Target::parse("gfx942:xnack-:sramecc+").architecture, "gfx942:sramecc+:xnack-");
  const weft::JitMap f("f", "template <class T> T f();");
  const auto plan_for = [&](const char* name) {
    return f.plan(weft::Target::parse(name), out(of(u8, {4096, 4096})),
                  in(of(u8, {4096, 4096}), of(u8, {4096})));
  };
  const auto newer = map_plan(plan_for("gfx942"));
  EXPECT_EQ(newer.cut.vector, 16);
  EXPECT_EQ(newer.block_threads, 256);
  EXPECT_TRUE(newer.operands[1].non_temporal);
  EXPECT_FALSE(newer.operands[2].non_temporal) << "a broadcast input is reused";
  EXPECT_FALSE(map_plan(plan_for("gfx90a")).operands[1].non_temporal);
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
