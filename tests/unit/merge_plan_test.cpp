// What merging gives: few kernels, no copies, and one pass over the inputs.
#include "tests/support/devices.hpp"
#include "tests/support/plans.hpp"

namespace test {
namespace {

using weft::axes;
using weft::Dims;
using weft::Fusion;
using weft::in;
using weft::keep_dims;
using weft::out;
using weft::Value;
using weft::View;
using enum weft::DType;

View tensor(weft::DType dtype, const Dims& shape) {
  return View::placeholder(dtype, shape);
}

/// Plans a call whose outputs are dense, and have their values' dtypes.
weft::Plan plan_of(const Fusion& fusion, const weft::Inputs& inputs, const char* target = "sm_90") {
  weft::Outputs outputs = out();
  for (const auto& [dtype, shape] : fusion.results(inputs)) {
    outputs.push_back(tensor(dtype, shape));
  }
  return fusion.plan(weft::Target::parse(target), outputs, inputs);
}

Value blurred(const Value& x) {
  const Value padded = pad(x, {{1, 1}}, weft::PadMode::edge);
  Value total = 0;
  for (int i = 0; i < 9; ++i) {
    total = total + slice(slice(padded, 0, i / 3, extent(x, 0) + (i / 3)), 1, i % 3,
                          extent(x, 1) + (i % 3));
  }
  return total / 9;
}

std::tuple<Value, Value> norm_backward(const Value& dy, const Value& x) {
  return {dy - (x * mean(dy * x, axes(1), keep_dims)), sum(dy * x, axes(0))};
}

TEST(MergingFusions, AStencilOverAPadReadsItsInputOnceOnEachTarget) {
  for (const char* target : {"sm_90", "gfx942", "host"}) {
    const weft::Plan plan = plan_of(Fusion(blurred), in(tensor(f32, {2000, 3000})), target);
    EXPECT_EQ(plan.kernels(), 1) << target;
    EXPECT_EQ(plan.bytes_moved(), 2 * 4 * 2000 * 3000) << target;
  }
}

TEST(MergingFusions, OneKernelServesAStencilAtManySizes) {
  const Fusion blur(blurred);
  std::set<std::string> sources;
  for (int size = 0; size < 12; ++size) {
    sources.insert(
        plan_of(blur, in(tensor(f32, {1500 + (size * 100), 3000 + (size * 120)}))).source());
  }
  EXPECT_LE(sources.size(), 2);
}

bool has_cpu_nest(const Fusion& fusion, weft::DType dtype, const Dims& shape) {
  const weft::Plan plan = plan_of(fusion, in(tensor(dtype, shape), weft::Philox{1, 0}), "host");
  return std::ranges::any_of(steps_of(plan), [](const PlanStep& step) {
    return std::ranges::count(step.ways, Way::cpu_nest) != 0;
  });
}

TEST(MergingFusions, ManyDrawsOnTheCpuShareTheirBlocks) {
  const Fusion drop([](Value x, Value generator) { return dropout(x, 0.1, generator); });
  EXPECT_TRUE(has_cpu_nest(drop, f32, {2048, 2048}));
  EXPECT_FALSE(has_cpu_nest(drop, f32, {64, 64}));
}

TEST(MergingFusions, ALoopTooLongForTheCpusCompilerIsNotChosen) {
  const Fusion noisy_sum(
      [](Value x, Value generator) { return sum(cast(x, f32) + uniform(x, generator), axes(0)); });
  // A vector holds four times as many of the narrow elements, and each of them has its draws.
  EXPECT_TRUE(has_cpu_nest(noisy_sum, f32, {8, 4096}));
  EXPECT_FALSE(has_cpu_nest(noisy_sum, e5m2, {8, 4096}));
}

TEST(MergingFusions, AGatherOfWholeRowsKeepsItsVectors) {
  const Fusion combined([](Value rows, Value at) {
    return sum(gather(reshape(rows, {1, -1, 1024}), 1, reshape(at, {-1, 8, 1}), 0), axes(1));
  });
  const weft::Plan plan =
      plan_of(combined, in(tensor(bf16, {32768, 1024}), tensor(i32, {4096, 8})));
  ASSERT_EQ(plan.kernels(), 1);
  for (const auto& memory : nest_plan(plan).memories) {
    EXPECT_EQ(memory.access_bytes, 16);
  }
}

TEST(MergingFusions, ColumnSumsRideOnTheRows) {
  const View x = tensor(bf16, {16384, 4096});
  for (const char* target : {"sm_90", "gfx942"}) {
    const weft::Plan plan = plan_of(Fusion(norm_backward), in(x, x), target);
    EXPECT_TRUE(uses(plan, {Way::nest_riders, Way::nest_large_teams})) << target;
    // Three tensors of 2 bytes move once, where two passes would move five. The rest is parts.
    EXPECT_LT(plan.bytes_moved(), 3.5 * 2 * x.size()) << target;
  }
}

TEST(MergingFusions, AnUpdateAndItsSumAreOnePassOnEachTarget) {
  const Fusion update(
      [](Value a, Value b) { return std::pair{a - b, sum((a - b) * (a - b), weft::all_axes)}; });
  const View x = tensor(f32, {1 << 24});
  for (const char* target : {"sm_90", "gfx942", "host"}) {
    EXPECT_LT(plan_of(update, in(x, x), target).bytes_moved(), 3.01 * 4 * x.size()) << target;
  }
}

TEST(MergingFusions, ASoftmaxThatCannotBeHeldReadsItsInputTwice) {
  for (const auto& [shape, axis] : {std::pair<Dims, int>{{4, 1 << 23}, 1}, {{4093, 32769}, 0}}) {
    const View x = tensor(f32, shape);
    const weft::Plan plan =
        plan_of(Fusion([along = axis](Value a) { return softmax(a, along); }), in(x));
    EXPECT_EQ(plan.kernels(), 2);
    EXPECT_LT(plan.bytes_moved(), 3.01 * 4 * x.size());
  }
}

TEST(MergingFusions, OutputsOfDifferentShapesShareAKernel) {
  const Fusion three([](Value a, Value b) { return std::tuple{a + 1, b * 2, select(b, 0, 3)}; });
  EXPECT_EQ(plan_of(three, in(tensor(f32, {100, 7}), tensor(f16, {33}))).kernels(), 1);
}

TEST(MergingFusions, ALabelsLogProbabilityNeedsNoTemporary) {
  const Fusion loss([](Value logits, Value labels) {
    const Value x = cast(logits, f32);
    return -gather(x - logsumexp(x, axes(1), keep_dims), 1, labels, 0);
  });
  const weft::Plan plan = plan_of(loss, in(tensor(bf16, {512, 50257}), tensor(i64, {512, 1})));
  EXPECT_EQ(plan.kernels(), 1);
  EXPECT_EQ(plan.workspace_bytes(), 0);
}

TEST(MergingFusions, ARowThatIsAlsoGatheredFromIsHeldOnce) {
  const Fusion both([](Value logits, Value labels) {
    const Value x = cast(logits, f32);
    const Value total = logsumexp(x, axes(1), keep_dims);
    return std::pair{total - gather(x, 1, labels, 0), exp(x - total)};
  });
  const weft::Plan plan = plan_of(both, in(tensor(bf16, {512, 128256}), tensor(i64, {512, 1})));
  ASSERT_EQ(plan.kernels(), 1);
  EXPECT_EQ(row_plan(plan).variant().staged_step_bytes(), 16);
  const auto operands = row_plan(plan).variant().operands;
  EXPECT_EQ(std::ranges::count(operands, bf16, &weft::detail::OperandVariant::dtype), 1);
}

TEST(MergingFusions, ATemporaryIsAsNarrowAsItsValue) {
  const auto widest_of_49 = [](const Value& x) {
    Value widest = x;
    for (int i = 1; i < 49; ++i) {
      widest = maximum(widest, roll(x, i, 0));
    }
    return widest;
  };
  const Fusion fusion([&](Value a, Value b) { return widest_of_49(maximum(a, b)); });
  const View x = tensor(bf16, {4096, 4096});
  EXPECT_EQ(plan_of(fusion, in(x, x)).workspace_bytes(), 2 * x.size());
}

TEST(MergingFusions, SourceGrowsInStepWithTheStepsOfAStencil) {
  const auto source_bytes = [](int steps) {
    const Fusion smoothed([steps](Value x) {
      for (int i = 0; i < steps; ++i) {
        x = roll(x, 1, 0) + roll(x, -1, 1) + x;
      }
      return x;
    });
    return plan_of(smoothed, in(tensor(f32, {1024, 1024}))).source().size();
  };
  EXPECT_LT(source_bytes(48), 5 * source_bytes(12));
}

TEST(MergingFusions, NestsCompileForEachVendor) {
  int compilers = 0;
  for (const char* name : {"sm_75", "sm_90", "gfx942", "gfx1100"}) {
    if (missing_compiler(weft::Target::parse(name))) {
      continue;
    }
    ++compilers;
    const View x = tensor(bf16, {4096, 1024});
    const Fusion unit([](Value a) { return a / norm(a, axes(1), keep_dims); });
    EXPECT_EQ(plan_of(Fusion(norm_backward), in(x, x), name).compile().size(), 2) << name;
    const weft::Plan triples = plan_of(unit, in(tensor(f32, {(1 << 22) + 1, 3})), name);
    EXPECT_TRUE(uses(triples, {Way::nest_runs, Way::nest_with_tail})) << name;
    EXPECT_EQ(triples.compile().size(), 1) << name;
  }
  if (compilers == 0) {
    GTEST_SKIP() << "there is neither NVRTC nor hipRTC";
  }
}

}  // namespace
}  // namespace test
