// Computed extents, and the operations that rearrange a Value.
#include "tests/support/fusion_fixture.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::Fusion;
using weft::in;
using weft::out;
using weft::PadMode;
using weft::Value;
using weft::View;
using enum weft::DType;

class ShapeOperations : public FusionTest {};
WEFT_ON_EACH_DEVICE(ShapeOperations);

Value half_of(const Value& x) {
  return floor_divide(extent(x, -1), 2);
}

TEST_P(ShapeOperations, ASliceTakesNumbersExtentsAndNothingAsItsBounds) {
  const auto slices = [](const Value& x) {
    const std::optional<int> unset;
    return std::tuple{slice(x, 0, half_of(x), {}), slice(x, 0, std::nullopt, -half_of(x)),
                      slice(x, 0, std::size_t{1}, unset, half_of(x)),
                      slice(x, 0, std::optional<std::int64_t>(3), {}, -2),
                      reshape(select(x, 0, half_of(x) - 3), {1})};
  };
  EXPECT_TRUE(
      gives(slices, {{i32, {1, 2, 3, 4, 5}}},
            {{i32, {3, 4, 5}}, {i32, {1, 2, 3}}, {i32, {2, 4}}, {i32, {4, 2}}, {i32, {5}}}));
}

TEST_P(ShapeOperations, AnExtentWrapsOnTheHostAsItDoesInAKernel) {
  const auto both = [](const Value& x) {
    const Value count = cast(extent(x, 0) * 129, u8);
    return std::pair{arange(count), broadcast_to(count, {count})};
  };
  EXPECT_TRUE(gives(both, {{f32, {7, 7}}}, {{i64, {0, 1}}, {u8, {2, 2}}}));
}

TEST_P(ShapeOperations, APadOfNothingOnAnUnusedInputIsDropped) {
  const auto second = [](const Value& a, const Value& b) {
    pad(a, {{0, 0}});
    return b + 1;
  };
  EXPECT_TRUE(gives(second, {{i32, {1}}, {i32, {2}}}, {{i32, {3}}}));
}

TEST_P(ShapeOperations, EachModePadsFurtherThanTheExtent) {
  const auto padded = [](const Value& x) {
    const std::vector<weft::PadWidths> widths = {{extent(x, 0) + 2, 1}};
    return std::tuple{pad(x, widths, PadMode::constant, 9), pad(x, widths, PadMode::edge),
                      pad(x, widths, PadMode::wrap), pad(x, widths, PadMode::reflect),
                      pad(x, {{0, 1}})};
  };
  EXPECT_TRUE(gives(padded, {{bf16, {1, 2, 3}}},
                    {{bf16, {9, 9, 9, 9, 9, 1, 2, 3, 9}},
                     {bf16, {1, 1, 1, 1, 1, 1, 2, 3, 3}},
                     {bf16, {2, 3, 1, 2, 3, 1, 2, 3, 1}},
                     {bf16, {2, 1, 2, 3, 2, 1, 2, 3, 2}},
                     {bf16, {1, 2, 3, 0}}}));
}

TEST_P(ShapeOperations, AStackPromotesAndInterleavesItsParts) {
  const auto interleaved = [](const Value& a, const Value& b) {
    return reshape(weft::stack({a, flip(b, 0)}, -1), {2 * extent(a, 0)});
  };
  EXPECT_TRUE(gives(interleaved, {{i8, {1, 2}}, {f16, {0.5, 1.5}}}, {{f16, {1, 1.5, 2, 0.5}}}));
}

TEST_P(ShapeOperations, APreparedCallTakesOtherExtentsAndShifts) {
  int traces = 0;
  const Fusion fusion([&](const Value& x, const Value& shift) {
    ++traces;
    return roll(slice(x, 0, half_of(x), {}), shift, 0) + arange(half_of(x));
  });
  Arena arena(device());
  const weft::Launch launch = fusion.prepare(device(), out(arena.allocate(f32, {{64}})),
                                             in(arena.small_values(f32, {{128}}), std::int64_t{1}));
  for (const auto& [half, shift] : {std::pair<int, std::int64_t>{64, 5}, {192, -1000}}) {
    const View x = arena.small_values(f32, {{2 * half}});
    const View y = arena.allocate(f32, {{half}});
    launch(stream(), out(y), in(x, shift));
    const Group given = arena.initial(x);
    Group expected(half);
    for (int i = 0; i < half; ++i) {
      const std::int64_t place = (((i + shift) % half) + half) % half;
      expected[place] = given[half + i] + Number(place);
    }
    arena.expect(y, expected);
  }
  EXPECT_TRUE(arena.matches());
  EXPECT_EQ(traces, 1);
}

TEST(ShapesOfFusions, AnOperationThatNoOutputNeedsIsNotChecked) {
  const Fusion fusion([](const Value& x) {
    select(x, 0, 7);
    pad(x, {{-1, 0}});
    return pad(x, {{0, 0}, {1, half_of(x)}});
  });
  EXPECT_EQ(fusion.results(in(View::placeholder(f32, {4, 6})))[0].shape, (Dims{4, 10}));
}

TEST(ShapesOfFusions, AnExtentMayBeLongAndShareItsParts) {
  const Fusion fusion([](const Value& x) {
    Value count = extent(x, 0);
    for (int i = 0; i < 4000; ++i) {
      count = maximum(count, count + 1);
    }
    return arange(count);
  });
  EXPECT_EQ(fusion.results(in(View::placeholder(f32, {4})))[0].shape, Dims{4004});
}

TEST(ShapesOfFusions, AnErrorNamesTheUsersOperation) {
  const View x = View::placeholder(f32, {4, 6});
  const auto plan = [&](auto function) {
    return [=] { Fusion(function).plan(weft::Target::parse("sm_90"), out(x), in(x, 2)); };
  };
  EXPECT_TRUE(refuses(plan([](Value a, Value) { return pad(a, {{1, 0}}); }),
                      {"output 0 has shape [4, 6]", "from pad", "[5, 7]"}));
  EXPECT_TRUE(refuses(plan([](Value a, Value) { return weft::stack({a, split(a, 1, 2)[0]}, 0); }),
                      {"stack of [4, 6] and [4, 3]"}));
  EXPECT_TRUE(refuses(plan([](Value a, Value) { return flip(a, 2); }), {"flip of f32", "axis 2"}));
  EXPECT_TRUE(refuses(plan([](Value a, Value k) { return slice(a, 0, k, {}); }),
                      {"slice: the start", "scalar input"}));
  EXPECT_TRUE(refuses(plan([](Value a, Value) { return reshape(a, {~std::uint64_t{0}}); }),
                      {"reshape", "does not fit i64"}));
}

}  // namespace
}  // namespace test
