// Any axes of any layout give the reference's result, and nothing else is touched.
#include "tests/support/devices.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/random_layout.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::Axes;
using weft::axes;
using weft::Dims;
using weft::DType;
using weft::in;
using weft::out;
using weft::View;
using enum weft::DType;

WEFT_DEVICE_SUITE(ReducedLayouts);

struct Case {
  Layout layout;
  Axes reduced;
  /// What the plan for an sm_90 must have, so that the case is known to reach its schedule.
  Way way;
  bool reduces_rows;
  int reduced_rank = 1;
};

std::vector<Case> schedule_cases() {
  using enum Way;
  return {
      {{{5, 512}}, axes(1), reduce_along, true},
      {{{19, 504}}, axes(1), reduce_along, true},
      {{{3, 1029}, std::nullopt, 6}, axes(-1), reduce_peeled, true},
      {{{70001}, std::nullopt, 2}, axes(0), reduce_split, true},
      {{{301, 6}}, axes(1), reduce_across, true},
      {{{67, 37}}, axes(1), reduce_across, true},
      {{{7, 37}}, axes(1), reduce_spread, true},
      {{{19, 264}}, axes(0), reduce_across, false},
      {{{1501, 32}}, axes(0), reduce_across, false},
      {{{9001, 8}}, axes(0), reduce_across, false},
      {{{3, 1027}}, axes(0), reduce_across, false},
      {{{24007, 3}}, axes(0), reduce_along, false},
      {{{5, 3, 7, 40}}, axes(0, 2, 3), reduce_along, true, 2},
      {{{6, 35, 3, 3}}, axes(0, 2, 3), reduce_across, true, 2},
      {{{4, 5, 6, 16}}, axes(0, 2), reduce_across, false, 2},
      {{{9, 40}}, axes(), reduce_across, false, 0},
  };
}

TEST_P(ReducedLayouts, EachScheduleSumsAndFindsTheFirstLargest) {
  for (const Case& given : schedule_cases()) {
    Arena arena(device());
    const View x = arena.small_values(bf16, given.layout);
    const Dims kept = kept_shape(x.shape(), given.reduced);
    for (const Form& form : sum_forms(given.reduced)) {
      const View y = arena.allocate(f32, {kept});
      const weft::Plan plan = form.plan(weft::Target::parse("sm_90"), out(y), in(x), {});
      EXPECT_TRUE(uses(plan, {given.way})) << plan.explain();
      EXPECT_EQ(reduce_plan(plan).walk.reduces_rows, given.reduces_rows) << plan.explain();
      EXPECT_EQ(reduce_plan(plan).walk.reduced.size(), given.reduced_rank) << plan.explain();
      form.run(stream(), out(y), in(x));
      expect_reduced(arena, y, x, given.reduced, sum_of);
    }
    for (const Form& form : argmax_forms(given.reduced)) {
      const View y = arena.allocate(i64, {kept});
      form.run(stream(), out(y), in(x));
      expect_reduced(arena, y, x, given.reduced, argmax_of);
    }
    EXPECT_TRUE(arena.matches()) << testing::PrintToString(x.shape()) << ", first extent "
                                 << x.shape()[0];
  }
}

Axes random_axes(Random& random, int rank) {
  Axes chosen;
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (random() % 2 == 0) {
      chosen.named.push_back(random() % 2 == 0 ? axis : axis - rank);
    }
  }
  return chosen;
}

Dims random_shape(Random& random) {
  constexpr std::array extents = {1, 2, 3, 8, 9, 32, 37, 64, 300};
  Dims shape;
  std::int64_t room = 3000;
  for (auto rank = random() % 5; rank > 0; --rank) {
    shape.push_back(std::min<std::int64_t>(extents[random() % extents.size()], room));
    room /= shape[shape.size() - 1];
  }
  return shape;
}

/// Two broadcast inputs, a scalar, the index and two outputs.
void check_moments(const weft::Stream& stream, Random& random, int form, DType a_dtype,
                   DType b_dtype) {
  const Dims shape = random_shape(random);
  const Axes reduced = random_axes(random, shape.size());
  const Dims kept = kept_shape(shape, reduced);
  Arena arena(stream.device());
  const View a = arena.small_values(a_dtype, random_layout(random, shape, a_dtype, false));
  const View b = arena.small_values(b_dtype, random_layout(random, shape, b_dtype, true));
  const View products = arena.allocate(f64, random_layout(random, kept, f64, false));
  const View weighted = arena.allocate(i64, random_layout(random, kept, i64, false));
  moment_forms(reduced)[form].run(stream, out(products, weighted), in(a, b, 0.5F),
                                  {.batch_invariant = random() % 4 == 0});

  const std::vector<Group> a_groups = groups_of(arena, a, reduced);
  const std::vector<Group> b_groups = groups_of(arena, b.broadcast_to(shape), reduced);
  Group expected_products(a_groups.size());
  Group expected_weighted(a_groups.size());
  for (std::size_t group = 0; group < a_groups.size(); ++group) {
    for (std::size_t i = 0; i < a_groups[group].size(); ++i) {
      expected_products[group] += a_groups[group][i].real() * b_groups[group][i].real() / 2;
      expected_weighted[group] += (a_groups[group][i].real() * static_cast<Real>(i)) + 1;
    }
  }
  arena.expect(products, expected_products);
  arena.expect(weighted, expected_weighted);
  EXPECT_TRUE(arena.matches());
}

TEST_P(ReducedLayouts, RandomAxesLayoutsAndDtypesOfACompiledReducer) {
  Random random(5);
  constexpr std::array dtypes = {f32, bf16, f16, f32, bf16, u8, f64, e4m3fn, boolean};
  for (int trial = 0; trial < 200 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const DType first = dtypes[random() % dtypes.size()];
    check_moments(stream(), random, 0, first, dtypes[random() % dtypes.size()]);
  }
}

TEST_P(ReducedLayouts, RandomAxesAndLayoutsOfSourceText) {
  Random random(6);
  // Each new mix of accesses is a compile, which only a real GPU's compiler is quick at.
  const int trials = GetParam().starts_with("simulated") ? 8 : 100;
  for (int trial = 0; trial < trials && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    check_moments(stream(), random, 1, bf16, f32);
  }
}

TEST_P(ReducedLayouts, FlippedAndPermutedAxesKeepTheirLogicalIndex) {
  Random random(7);
  for (int trial = 0; trial < 100; ++trial) {
    const Dims shape = random_shape(random);
    const Axes reduced = random_axes(random, shape.size());
    Arena arena(device());
    const View x =
        arena.small_values(f16, random_layout(random, shape, f16, true)).broadcast_to(shape);
    const View sums = arena.allocate(f32, {kept_shape(shape, reduced)});
    const View indices = arena.allocate(i64, {sums.shape()});
    sum_forms(reduced)[0].run(stream(), out(sums), in(x));
    argmax_forms(reduced)[0].run(stream(), out(indices), in(x));
    expect_reduced(arena, sums, x, reduced, sum_of);
    expect_reduced(arena, indices, x, reduced, argmax_of);
    ASSERT_TRUE(arena.matches()) << "trial " << trial;
  }
}

TEST_P(ReducedLayouts, AnOutputMayKeepTheReducedAxesOrBeAnInput) {
  for (const Form& form : moment_forms(axes(1))) {
    Arena arena(device());
    const View x = arena.small_values(f32, {{35, 3}});
    const View scales = arena.small_values(f32, {{35, 1}});
    const View unused(arena.allocate(i64, {{35}}));
    form.run(stream(), out(scales, unused), in(x, scales, 1.F));
    const std::vector<Group> groups = groups_of(arena, x, axes(1));
    Group expected = arena.initial(scales);
    for (std::size_t row = 0; row < expected.size(); ++row) {
      expected[row] *= sum_of(groups[row]);
    }
    EXPECT_EQ(arena.current(scales), expected) << form.name;
  }
}

/// With 31 inputs, fewer than 16 axes fit in a kernel's arguments.
TEST_P(ReducedLayouts, SixteenAxesOfThirtyTwoOperands) {
  const weft::JitReduce total("Total", R"(template <class T> struct Total {
    T identity() const { return 0; }
    template <class... All> T map(All... values) const { return (values + ...); }
    T combine(T a, T b) const { return a + b; }
    T finish(T sum, long long) const { return sum; }
  };)");
  Dims shape;
  for (int axis = 0; axis < 16; ++axis) {
    shape.push_back(axis % 5 == 1 ? 1 : 2);
  }
  Arena arena(device());
  const View x = arena.small_values(u8, {shape});
  std::vector<weft::Operand> inputs(30, weft::Operand(1));
  inputs.emplace_back(x);
  for (const int kept : {0, 1}) {
    Axes reduced;
    for (int axis = kept; axis < 16; ++axis) {
      reduced.named.push_back(axis);
    }
    const View y = arena.allocate(i32, {kept_shape(shape, reduced)});
    total(stream(), out(y), in(inputs), reduced, {.compute_type = i32, .batch_invariant = true});
    expect_reduced(arena, y, x, reduced, [](const Group& group) {
      return sum_of(group) + static_cast<Real>(30 * group.size());
    });
  }
  EXPECT_TRUE(arena.matches());
}

}  // namespace
}  // namespace test
