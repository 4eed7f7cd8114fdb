// What every family gets from the one pipeline: checks before any launch, and choices as values.
#include <sstream>

#include "tests/support/devices.hpp"
#include "tests/support/forms.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::axes;
using weft::Fusion;
using weft::in;
using weft::keep_dims;
using weft::out;
using weft::Value;
using weft::View;
using weft::detail::Forced;
using weft::detail::Holding;
using enum weft::DType;

WEFT_DEVICE_SUITE(Pipeline);

TEST_P(Pipeline, AFusionThatFailsToCompileWritesNothingHoweverItWasCalledBefore) {
  const weft::CacheSettings usual = weft::cache_settings();
  const Fusion two_shapes([](Value a, Value b) { return std::pair{a + 1731, b * 1733}; });
  Arena arena(device());
  const View a = arena.small_values(f32, {{3}});
  const View b = arena.small_values(f32, {{2}});
  const weft::Tensor first(device(), f32, {3});
  const weft::Tensor second(device(), f32, {2});
  two_shapes(stream(), out(first, second), in(a, b));
  two_shapes(stream(), out(std::nullopt, second), in(a, b), {.fast_math = true});

  // One of the two kernels is now loaded with fast_math, and the other cannot be had.
  weft::CacheSettings cached_only = usual;
  cached_only.allow_compiles = false;
  weft::set_cache_settings(cached_only);
  const View untouched[] = {arena.allocate(f32, {{3}}), arena.allocate(f32, {{2}})};
  EXPECT_TRUE(throws<weft::CompileError>(
      [&] { two_shapes(stream(), out(untouched), in(a, b), {.fast_math = true}); }, {}));
  weft::set_cache_settings(usual);
  EXPECT_TRUE(arena.matches());
}

TEST_P(Pipeline, PreparingAFusionAllocatesNoTemporary) {
  // The source of the gather is 16 TiB, which no allocation could give.
  const Fusion picked(
      [](Value x, Value at) { return gather(concatenate(std::vector{x, x}, 0) * 2, 0, at, 0); });
  const weft::Tensor one(device(), f32, {1});
  const weft::Tensor at(device(), i64, {1});
  const weft::Tensor y(device(), f32, {1});
  const weft::Inputs inputs = in(one.broadcast_to({1LL << 41}), at);
  ASSERT_GE(picked.plan(device().target(), out(y), inputs).workspace_bytes(), 1ULL << 44);
  EXPECT_TRUE(picked.prepare(device(), out(y), inputs).accepts(out(y), inputs));
}

TEST_P(Pipeline, TemporariesWithNoMemoryYetAreNotTakenToBeInPlace) {
  const weft::detail::Forced plain{.nests = false};
  const Fusion columns([](Value x) { return softmax(x, 0); });
  const View x = View::placeholder(bf16, {4099, 8198});
  const weft::Plan plan =
      columns.plan(weft::Target::parse("sm_90"), out(x), in(x), {.forced = &plain});
  EXPECT_FALSE(work_of<weft::detail::ReduceWork>(plan, 1).problem().is_in_place);
}

TEST_P(Pipeline, AWorkspaceIsKeptAwayFromEveryStagesOperands) {
  const Fusion apart([](Value a, Value b) { return std::pair{sum(a, axes(0)), b + 1}; });
  Arena arena(device());
  const View a = arena.small_values(f32, {{1 << 17}});
  const View b = arena.small_values(f32, {{4096}});
  const weft::Outputs outputs = out(arena.allocate(f32, {{}}), arena.allocate(f32, {{4096}}));
  if (!device().is_gpu()) {
    EXPECT_EQ(apart.plan(device().target(), outputs, in(a, b)).workspace_bytes(), 0);
    return;
  }
  // A plan would need the vendor's compiler to give the size, and the simulator runs without it.
  const std::size_t enough = b.size() * sizeof(float);
  EXPECT_TRUE(
      refuses([&] { apart(stream(), outputs, in(a, b), {.workspace = {{b.data(), enough}}}); },
              {"workspace", "input 1"}));
  EXPECT_TRUE(arena.matches());
}

TEST_P(Pipeline, AReductionTakesForcedChoices) {
  Arena arena(device());
  const View x = arena.small_values(bf16, {{40, 1024}});
  for (const bool across : {false, true}) {
    const Forced forced{.reduce = {.across = across, .team = 64, .parts = 3}};
    for (const Form& form : sum_forms(axes(1))) {
      const View y = arena.allocate(f32, {{40}});
      EXPECT_EQ(
          reduce_plan(form.plan(weft::Target::parse("sm_90"), out(y), in(x), {.forced = &forced}))
              .choices(),
          forced.reduce);
      form.run(stream(), out(y), in(x), {.forced = &forced});
      expect_reduced(arena, y, x, axes(1), sum_of);
    }
  }
  EXPECT_TRUE(arena.matches());
}

TEST_P(Pipeline, AnEmptyListThatIsSplitGetsItsWorkspace) {
  const Forced forced{.reduce = {.parts = 7}};
  Arena arena(device());
  const View y = arena.allocate(f32, {{}});
  weft::JitReduce("sum")(stream(), out(y), in(weft::each(std::vector<View>{})), weft::all_axes,
                         {.forced = &forced});
  arena.expect(y, Group{0});
  EXPECT_TRUE(arena.matches());
}

TEST_P(Pipeline, ARowKernelTakesForcedChoices) {
  const Fusion beside_sum(
      [](Value x) { return std::pair{x - sum(x, axes(1), keep_dims), sum(x, axes(1))}; });
  Arena arena(device());
  const View x = arena.small_values(f32, {{5, 96}});
  for (const Forced& forced : {Forced{.rows = {2, 64, 1, Holding::registers}},
                               Forced{.rows = {4, 256, 2, Holding::shared_memory}}}) {
    const weft::Tensor centred(device(), f32, {5, 96});
    const View totals = arena.allocate(f32, {{5}});
    const weft::Options options{.forced = &forced};
    EXPECT_EQ(row_plan(beside_sum.plan(weft::Target::parse("sm_90"), out(centred, totals), in(x),
                                       options))
                  .choices(),
              forced.rows);
    beside_sum(stream(), out(centred, totals), in(x), options);
    expect_reduced(arena, totals, x, axes(1), sum_of);
  }
  EXPECT_TRUE(arena.matches());
}

TEST_P(Pipeline, AMapTakesForcedChoices) {
  const Forced forced{
      .map = {.tiles = false, .wide_offsets = true, .vector = 2, .slots_per_thread = 1}};
  Arena arena(device());
  const View x = arena.small_values(f32, {{1001}});
  const View y = arena.allocate(f32, {{1001}});
  EXPECT_EQ(
      map_plan(copy_source().plan(weft::Target::parse("sm_90"), out(y), in(x), {.forced = &forced}))
          .choices(),
      forced.map);
  copy_source().run(stream(), out(y), in(x), {.forced = &forced});
  arena.expect(y, arena.initial(x));
  EXPECT_TRUE(arena.matches());
  EXPECT_EQ((std::ostringstream() << forced.map).str(),
            "tiles 0, wide_offsets 1, vector 2, slots_per_thread 1");
}

TEST_P(Pipeline, SourceTextTellsItsResults) {
  using Types = std::vector<weft::ResultType>;
  const View x = View::placeholder(bf16, {4, 6});
  const weft::JitMap split(
      "f",
      "template <class T> void f(T a, T b, T& sum, bool& less) { sum = a + b; less = a < b; }");
  EXPECT_EQ(split.results(device(), in(x, View::placeholder(bf16, {3, 1, 1})), 2),
            (Types{{bf16, {3, 4, 6}}, {boolean, {3, 4, 6}}}));
  EXPECT_EQ(weft::JitReduce("argmax").results(device(), in(x), axes(1), keep_dims),
            (Types{{i64, {4, 1}}}));
  EXPECT_EQ(weft::JitReduce("var_mean").results(device(), in(x), axes(0)),
            (Types{{bf16, {6}}, {bf16, {6}}}));
  EXPECT_TRUE(refuses([&] { split.results(device(), in(x), 2); }, {"does not take 1 input"}));
}

}  // namespace

}  // namespace test
