// Types, errors and schedules of fusions, which need no device.
#include <set>

#include "tests/support/devices.hpp"
#include "tests/support/plans.hpp"

namespace test {
namespace {

using weft::axes;
using weft::Dims;
using weft::DType;
using weft::Fusion;
using weft::in;
using weft::keep_dims;
using weft::out;
using weft::Value;
using weft::View;
using enum weft::DType;

View tensor(DType dtype, const Dims& shape) {
  return View::placeholder(dtype, shape);
}

weft::Plan plan_of(const Fusion& fusion, const weft::Outputs& outputs, const weft::Inputs& inputs) {
  return fusion.plan(weft::Target::parse("sm_90"), outputs, inputs);
}

using Binary = std::function<Value(Value, Value)>;

testing::AssertionResult is_refused(const Binary& function, const weft::Inputs& inputs,
                                    std::initializer_list<std::string_view> parts) {
  return refuses([&] { plan_of(Fusion(function), out(tensor(f32, {4, 6})), inputs); }, parts);
}

TEST(TracingFusions, TypesPromoteAsTheSemanticsSay) {
  std::vector<DType> found;
  const Fusion types([&](Value half, Value integer, Value flag, Value scalar) {
    for (const Value& value :
         {half + integer, half * scalar, integer + scalar, integer / 2, flag + 1, flag + flag,
          half + cast(half, bf16), sum(flag, axes(0)), mean(integer, axes(0)), half < 1,
          where(flag, 1.5, 2), abs(make_complex(half, half))}) {
      found.push_back(value.dtype());
    }
    return half;
  });
  plan_of(types, out(tensor(f16, {2})),
          in(tensor(f16, {2}), tensor(i32, {2}), tensor(boolean, {2}), 2.5));
  EXPECT_EQ(found,
            std::vector({f16, f16, f32, f32, i64, boolean, f32, i64, f32, boolean, f32, f16}));
}

TEST(TracingFusions, AnErrorNamesTheOperationAndItsOperands) {
  const View x = tensor(f32, {4, 6});
  const Binary add = [](Value a, Value b) { return a + b; };
  EXPECT_TRUE(is_refused(add, in(x, tensor(f32, {5})), {"+ of [4, 6] and [5]", "broadcast"}));
  EXPECT_TRUE(is_refused(add, in(x), {"takes 2 inputs, but the call has 1"}));
  EXPECT_TRUE(is_refused(add, in(tensor(f32, {6}), 1), {"output 0 has shape [4, 6]", "[6]"}));
  EXPECT_TRUE(is_refused(add, in(tensor(u8, {4, 6}), 300), {"input 1 is the scalar 300", "u8"}));
  EXPECT_TRUE(is_refused(add, in(tensor(u64, {6}), tensor(i8, {6})), {"+ of u64", "and i8"}));
  EXPECT_TRUE(is_refused(add, in(x, tensor(c64, {6})), {"output 0 is f32", "complex"}));
  EXPECT_TRUE(is_refused(add, in(x, weft::Philox{}), {"input 1 is a generator"}));
  const auto on_two = [&](const Binary& function, std::initializer_list<std::string_view> parts) {
    return is_refused(function, in(x, x), parts);
  };
  EXPECT_TRUE(
      on_two([](Value a, Value b) { return a & b; }, {"& of f32 of rank 2", "not defined"}));
  EXPECT_TRUE(on_two([](Value a, Value b) { return (a > 0) - (b > 0); }, {"- of boolean"}));
  EXPECT_TRUE(on_two([](Value a, Value) { return cast(a, i8) + 200; }, {"constant 200", "i8"}));
  EXPECT_TRUE(on_two([](Value a, Value) { return sum(a, axes(2)); }, {"sum of f32", "axis 2"}));
  EXPECT_TRUE(on_two([](Value a, Value) { return reshape(a, {5, -1}); }, {"reshape of [4, 6]"}));
  EXPECT_TRUE(on_two([](Value a, Value) { return split(a, 1, 4)[0]; }, {"into 4 parts"}));
  EXPECT_TRUE(on_two([](Value a, Value b) { return uniform(a, b); }, {"weft::Philox"}));
  EXPECT_TRUE(on_two([](Value a, Value) { return max(slice(a, 1, 0, 0), axes(1)); },
                     {"max of [4, 0]", "empty"}));
}

TEST(TracingFusions, AValueServesOnlyItsOwnTrace) {
  std::optional<Value> escaped;
  const Fusion leaky([&](Value x) { return x + (escaped ? *escaped : escaped.emplace(x)); });
  plan_of(leaky, out(tensor(f32, {2})), in(tensor(f32, {2})));
  EXPECT_TRUE(refuses([&] { plan_of(leaky, out(tensor(f32, {2})), in(tensor(f16, {2}))); },
                      {"+: a Value is used outside its own trace"}));
  EXPECT_TRUE(refuses([&] { exp(escaped.value()); }, {"exp: a Value is used outside"}));
}

TEST(TracingFusions, TenThousandOperationsAreOneKernelAndMoreAreRefused) {
  const auto chain = [](int length) {
    return Fusion([length](Value x) {
      for (int i = 0; i < length; ++i) {
        x = x + i;
      }
      return x;
    });
  };
  const View x = tensor(f32, {8});
  EXPECT_EQ(plan_of(chain(10'000), out(x), in(x)).kernels(), 1);
  EXPECT_TRUE(refuses([&] { plan_of(chain(10'001), out(x), in(x)); }, {"limit of 10000"}));
}

TEST(SchedulingFusions, SourceGrowsInStepWithTheRoundsOfReductions) {
  const auto source_bytes = [](int rounds) {
    const Fusion centred([rounds](Value a) {
      for (int i = 0; i < rounds; ++i) {
        a = a - mean(a, axes(-1), keep_dims);
      }
      return a;
    });
    const View x = tensor(f32, {4, 64});
    return centred.plan(weft::Target::parse("host"), out(x), in(x)).source().size();
  };
  EXPECT_LT(source_bytes(240), 5 * source_bytes(60));
}

TEST(SchedulingFusions, RepeatedJoinsAreOneKernel) {
  const Fusion doubled([](Value a) {
    for (int i = 0; i < 16; ++i) {
      a = weft::concatenate({a, a}, 0);
    }
    return a;
  });
  const weft::Plan plan = plan_of(doubled, out(tensor(f32, {1 << 16})), in(tensor(f32, {1})));
  EXPECT_EQ(plan.kernels(), 1);
}

TEST(SchedulingFusions, CommonAndDeadValuesGo) {
  const Fusion fusion([](Value x) {
    const Value unused = tanh(x);
    return exp(x) + exp(x) + extent(x, 0) + (unused.rank() - 1);
  });
  const std::string source = plan_of(fusion, out(tensor(f32, {8})), in(tensor(f32, {8}))).source();
  EXPECT_EQ(source.find("weft::exp("), source.rfind("weft::exp("));
  EXPECT_NE(source.find("weft::exp("), std::string::npos);
  EXPECT_EQ(source.find("tanh"), std::string::npos);
}

TEST(SchedulingFusions, RmsNormIsTracedOnceAndIsOneKernelForAnyRows) {
  int traces = 0;
  const Fusion rms_norm([&](Value x, Value weight, Value eps) {
    ++traces;
    return x * rsqrt(mean(x * x, axes(-1), keep_dims) + eps) * weight;
  });
  std::set<std::string> sources;
  for (int rows = 1; rows <= 4096; rows += 1 + (rows / 8)) {
    const View x = tensor(bf16, {rows, 4096});
    const weft::Plan plan = plan_of(rms_norm, out(x), in(x, tensor(bf16, {4096}), 1e-6F));
    ASSERT_EQ(plan.kernels(), 1);
    ASSERT_TRUE(uses(plan, {Way::rows_in_registers}));
    ASSERT_EQ(plan.workspace_bytes(), 0);
    sources.insert(plan.source());
  }
  EXPECT_EQ(traces, 1);
  EXPECT_EQ(sources.size(), 1);
}

TEST(SchedulingFusions, BytesCountEveryKernelAndWhatIsGathered) {
  const View x = tensor(f32, {64, 100});
  const Fusion both_ways(
      [](Value a) { return a - sum(a, axes(0), keep_dims) - sum(a, axes(1), keep_dims); });
  const weft::Plan two = plan_of(both_ways, out(x), in(x));
  EXPECT_EQ(two.kernels(), 2);
  EXPECT_EQ(two.bytes_moved(), 4 * ((3 * 6400) + (2 * 100)));

  const Fusion differences([](Value a) { return slice(a, 1, 1, {}) - slice(a, 1, {}, -1); });
  EXPECT_EQ(plan_of(differences, out(tensor(f32, {64, 99})), in(x)).bytes_moved(),
            4 * 64 * (100 + 99));

  const Fusion picked([](Value a, Value at) { return gather(a, 1, at, 0); });
  EXPECT_EQ(plan_of(picked, out(tensor(f32, {64, 3})), in(x, tensor(i64, {64, 3}))).bytes_moved(),
            64 * 3 * (4 + 8 + 4));
}

TEST(TracingFusions, ResultsAreKnownWithoutACall) {
  const Fusion fusion(
      [](Value a, Value b) { return std::tuple{a * b, argmax(a, axes(0)), reshape(a > 0, {-1})}; });
  EXPECT_EQ(fusion.results(in(tensor(bf16, {4, 6}), tensor(f64, {2, 1, 1}))),
            (std::vector<weft::ResultType>{{f64, {2, 4, 6}}, {i64, {6}}, {boolean, {24}}}));
  EXPECT_TRUE(refuses([&] { fusion.results(in(tensor(f32, {4}), tensor(f32, {5}))); },
                      {"* of [4] and [5]"}));
}

TEST(SchedulingFusions, ACastToTheOutputsDtypeIsLeftToTheStore) {
  const Fusion joined([](Value x) { return cast(weft::concatenate({x + 1, x * 2}, 0), bf16); });
  const View x = tensor(f32, {64});
  const weft::Plan direct = plan_of(joined, out(tensor(bf16, {128})), in(x));
  EXPECT_EQ(direct.kernels(), 1);
  EXPECT_EQ(direct.source().find("weft::cast<weft::bf16>"), std::string::npos);
  EXPECT_TRUE(contains_all(plan_of(joined, out(tensor(f16, {128})), in(x)).source(),
                           {"weft::cast<weft::bf16>"}));
}

TEST(SchedulingFusions, StripsOfColumnsAreNarrowOnlyWhereArithmeticBoundsThem) {
  const Fusion busy([](Value x) { return softmax(x, 0); });
  const Fusion light([](Value x) { return x - max(x, axes(0), keep_dims); });
  const View x = tensor(bf16, {4096, 1024});
  const View single = tensor(f32, {4096, 1024});
  const Fusion called([](Value a) {
    return weft::call("f", "template <class T> T f(T v) { return exp(v); }",
                      {a - max(a, axes(0), keep_dims)});
  });
  const Fusion only_named([](Value a) {
    return weft::call("expand", "template <class T> T expand(T v) { return v; /* exp */ }",
                      {a - max(a, axes(0), keep_dims)});
  });
  for (const Fusion& fusion : {busy, called}) {
    EXPECT_EQ(row_plan(plan_of(fusion, out(x), in(x))).choices().cluster_blocks, 4);
  }
  for (const weft::Plan& plan :
       {plan_of(light, out(x), in(x)), plan_of(only_named, out(x), in(x)),
        plan_of(busy, out(single), in(single)),
        busy.plan(weft::Target::parse("sm_90"), out(x), in(x), {.fast_math = true})}) {
    EXPECT_EQ(row_plan(plan).choices().cluster_blocks, 8);
  }
}

TEST(SchedulingFusions, EachKindOfKernelCompilesForEachVendor) {
  const Fusion fusion([](Value x, Value indices, Value generator) {
    return std::tuple{softmax(x, 1), sum(gather(x, 1, indices, 0), axes(0)),
                      dropout(slice(x, 1, 0, 5), 0.5, generator)};
  });
  const View x = tensor(bf16, {8, 4096});
  const View indices = tensor(i32, {8, 3});
  // Outputs this small would otherwise share one nest.
  const weft::detail::Forced plain{.nests = false};
  int compilers = 0;
  for (const char* name : {"sm_90", "gfx942", "gfx1100"}) {
    if (const weft::Target target = weft::Target::parse(name); !missing_compiler(target)) {
      ++compilers;
      const weft::Plan plan =
          fusion.plan(target, out(x, tensor(f32, {3}), tensor(f32, {8, 5})),
                      in(tensor(bf16, {8, 4096}), indices, weft::Philox{}), {.forced = &plain});
      EXPECT_EQ(plan.compile().size(), 3) << name;
    }
  }
  if (compilers == 0) {
    GTEST_SKIP() << "there is neither NVRTC nor hipRTC";
  }
}

TEST(FusionNames, ShowInErrorsPlansAndKernels) {
  const weft::Fusion step("heat step",
                          [](const weft::Value& a, const weft::Value& b) { return a * b; });
  const weft::Target target = weft::Target::parse("sm_90");
  const weft::View x = weft::View::placeholder(weft::DType::f32, {8});
  const weft::View shorter = x.slice(0, 0, 3);
  const weft::Plan plan = step.plan(target, weft::out(x), weft::in(x, x));
  EXPECT_TRUE(plan.explain().starts_with("heat step on sm_90"));
  EXPECT_TRUE(contains_all(plan.source(), {"weft_map_heat_step\n"}));
  EXPECT_TRUE(
      contains_all(step.vjp().plan(target, weft::out(x, std::nullopt), weft::in(x, x, x)).source(),
                   {"weft_map_heat_step_backward\n"}));
  EXPECT_TRUE(
      refuses([&] { step.plan(target, weft::out(x), weft::in(x, shorter)); }, {"heat step: "}));
  EXPECT_TRUE(refuses([&] { step.results(weft::in(x)); }, {"heat step: "}));
}

}  // namespace
}  // namespace test
