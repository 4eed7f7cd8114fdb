// Which layouts are peeled, which are tiled, and how.
#include "tests/support/devices.hpp"
#include "tests/support/plans.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::in;
using weft::out;
using weft::View;
using enum weft::DType;

View of(weft::DType dtype, const Dims& shape, int alignment = 256) {
  return View::placeholder(dtype, shape, alignment);
}

weft::Plan source_plan(const weft::Outputs& outputs, const weft::Inputs& inputs) {
  static const weft::JitMap f("f", "template <class T> T f();");
  return f.plan(weft::Target::parse("sm_90"), outputs, inputs);
}

/// Plans a sum by source text and by lambda.
std::vector<weft::Plan> both_plans(const View& y, const View& a, const View& b) {
  return {source_plan(out(y), in(a, b)),
          weft::plan_map(weft::Target::parse("sm_90"), out(y), in(a, b), std::plus<float>())};
}

weft::detail::TilePlan tiles_of(const weft::Plan& plan) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the exception fails the test.
  return map_plan(plan).tiles.value();
}

/// Returns how an operand is copied to or from shared memory.
weft::detail::Staging staging_of(const weft::Plan& plan, int operand) {
  const weft::detail::TilePlan tiles = tiles_of(plan);
  return tiles.stagings[tiles.copies.group_of[operand]];
}

bool share_a_copy(const weft::Plan& plan, int a, int b) {
  const weft::detail::TilePlan tiles = tiles_of(plan);
  return tiles.copies.group_of[a] == tiles.copies.group_of[b];
}

TEST(PlanningLayouts, PeelingKeepsOperandsThatAreInStepVectorised) {
  const View rows = of(bf16, {2048, 50257});
  for (const weft::Plan& plan : both_plans(rows, rows, of(bf16, {50257}))) {
    EXPECT_TRUE(uses(plan, {Way::map_peeled}));
    EXPECT_EQ(vector_bytes(plan)[0], 16);
    EXPECT_EQ(vector_bytes(plan)[1], 16);
    EXPECT_LE(vector_bytes(plan)[2], 2);
  }
  const auto from = [](weft::DType dtype, int start) {
    return of(dtype, {(1 << 24) + start}).slice(0, start, std::nullopt);
  };
  for (const weft::Plan& plan : both_plans(from(f32, 3), from(bf16, 7), from(f32, 0))) {
    EXPECT_TRUE(uses(plan, {Way::map_peeled}));
    EXPECT_EQ(vector_bytes(plan)[0], 16);
    EXPECT_EQ(vector_bytes(plan)[1], 8);
    EXPECT_LE(vector_bytes(plan)[2], 4);
  }
  for (const weft::Plan& plan : both_plans(from(f32, 4), from(f32, 1), from(f32, 0))) {
    EXPECT_FALSE(uses(plan, {Way::map_peeled}));
  }
}

TEST(PlanningLayouts, ALargeTransposeIsTiledAndASmallOneIsNot) {
  const View large = of(f32, {8192, 8192});
  for (const weft::Plan& plan : both_plans(large, large, large.permute({1, 0}))) {
    EXPECT_EQ(tiles_of(plan).extents[0], 64);
    EXPECT_EQ(tiles_of(plan).extents[1], 64);
    EXPECT_EQ(staging_of(plan, 0).unit, 16);
    EXPECT_EQ(staging_of(plan, 2).unit, 16);
  }
  const View small = of(f32, {64, 64});
  for (const weft::Plan& plan : both_plans(small, small, small.permute({1, 0}))) {
    EXPECT_FALSE(map_plan(plan).tiles);
  }
}

TEST(PlanningLayouts, ShortRowsJoinIntoLongRuns) {
  const View pixels = of(f32, {1 << 22, 3});
  for (const weft::Plan& plan : both_plans(pixels, pixels, of(f32, {3}))) {
    EXPECT_EQ(staging_of(plan, 0).unit, 16);
    EXPECT_EQ(staging_of(plan, 0).run_bytes[0], 36864);
  }
}

TEST(PlanningLayouts, InterleavedViewsShareOneCopy) {
  // Plans never follow a pointer.
  alignas(16) static weft::bf16 memory[1];
  const View pairs(memory, {1 << 22, 2});
  for (const weft::Plan& plan :
       both_plans(of(bf16, {1 << 22}), pairs.select(1, 1), pairs.select(1, 0))) {
    EXPECT_TRUE(share_a_copy(plan, 1, 2));
  }
  const weft::Plan both = source_plan(out(pairs.select(1, 0), pairs.select(1, 1)), in(1));
  EXPECT_TRUE(share_a_copy(both, 0, 1));
  EXPECT_EQ(staging_of(both, 0).unit, 16);
  EXPECT_EQ(staging_of(source_plan(out(pairs.select(1, 0)), in(1)), 0).unit, 2);
}

TEST(PlanningLayouts, AnInputsSectorsStayWholeInSharedMemory) {
  using weft::detail::sector_bytes;
  const weft::Target target = weft::Target::parse("sm_90");
  for (const int start : {0, 1, 4, 7}) {
    const View x = of(f32, {4099, 4100}).slice(1, start, start + 4088);
    const weft::Outputs outputs = out(of(f32, x.shape()));
    const weft::Inputs inputs = in(x.flip(1), of(bf16, {4088, 4099}).permute({1, 0}));
    const auto problem = weft::detail::make_problem({"f", outputs, inputs, false, nullptr});
    const auto tiles = plan_source_map(problem, {"f", target, {}}).tiles.value();
    for (const int input : {1, 2}) {
      const weft::detail::Staging& staging = tiles.stagings[tiles.copies.group_of[input]];
      EXPECT_EQ(staging.low_bits, sector_bytes - 1);
      EXPECT_EQ(staging.origin % sector_bytes, 0);
      for (const int axis : {0, 1}) {
        EXPECT_EQ((staging.strides[axis] - problem.operands[input].strides[axis]) % sector_bytes,
                  0);
      }
    }
  }
}

TEST(PlanningLayouts, WholeSectorsNeverShrinkATile) {
  const View q = of(bf16, {7, 4099, 33, 142});
  const View y = of(bf16, {7, 4099, 33, 71});
  const View angles = of(f32, {4099, 1, 71});
  const weft::Plan plan =
      source_plan(out(y, y), in(q.slice(3, 0, 71), q.slice(3, 71, 142), angles, angles));
  const auto extents = tiles_of(plan).extents;
  EXPECT_EQ(Dims(std::span(extents).first(4)), (Dims{71, 33, 2, 1}));
}

TEST(PlanningLayouts, OneTileKernelServesEveryLayoutOfItsDtypes) {
  const View x = of(f16, {301, 5, 4099});
  const std::string source =
      source_plan(out(of(f32, {4099, 5, 301})), in(x.permute({2, 1, 0}))).source();
  EXPECT_TRUE(contains_all(source, {"TileArguments"}));
  EXPECT_EQ(source_plan(out(of(f32, {301, 4099, 5}, 4)), in(x.permute({0, 2, 1}).flip(1))).source(),
            source);
}

TEST(PlanningLayouts, TuningForTilesIsChecked) {
  const View x = of(f32, {4});
  const auto plan_with = [&](const weft::Tuning& tuning) {
    return [=] {
      weft::plan_map(weft::Target::parse("gfx942"), out(x), in(x, x), std::plus<float>(),
                     {.tuning = tuning});
    };
  };
  EXPECT_TRUE(refuses(plan_with({.tile_threads = 96}), {"tile_threads is 96", "wave size 64"}));
  EXPECT_TRUE(refuses(plan_with({.tile_bytes = 65536}), {"tile_bytes is 65536", "49152"}));
}

}  // namespace
}  // namespace test
