// Fusions whose operands are indexed, masked, listed or absent.
#include "tests/support/devices.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::axes;
using weft::Dims;
using weft::each;
using weft::Fusion;
using weft::in;
using weft::indexed;
using weft::keep_dims;
using weft::out;
using weft::Tensor;
using weft::Value;
using weft::View;
using enum weft::DType;

WEFT_DEVICE_SUITE(FusedOperands);

Number first_of(std::span<const Number> x, std::int64_t /*index*/) {
  return x[0];
}

auto centred_with_top(const Value& x, const Value& scale) {
  const Value top = max(x, axes(-1), keep_dims);
  return std::pair{(x - top) * scale, top + scale};
}

Number top_of(const Group& row) {
  return std::ranges::max(row, {}, [](Number v) { return v.real(); });
}

TEST_P(FusedOperands, ARowKernelGathersScattersAndMasks) {
  const Fusion fusion(centred_with_top);
  for (const int width : {67, 2048}) {
    Arena arena(device());
    const View table = arena.small_values(bf16, {{5, width}});
    const View scales = arena.small_values(f32, {{5, 1}});
    const View cache = arena.allocate(bf16, {{9, width}});
    const View tops = arena.allocate(f32, {{6, 1}});
    const std::vector<int> ids = {3, 1 << 30, 0, 4, 1, 2};
    const std::vector<int> slots = {8, 1, -1, 0, 5, 2};
    const View picks = arena.with_values(i32, {ids.begin(), ids.end()});
    const auto outputs =
        out(indexed(cache, 0, arena.with_values(i64, {slots.begin(), slots.end()})),
            masked_rows(tops, 0, arena.with_values(i32, {5}).reshape({})));
    const auto inputs = in(indexed(table, 0, picks), indexed(scales, 0, picks));
    fusion(stream(), outputs, inputs);
    for (const int i : {0, 2, 3, 4, 5}) {
      const View row = table.select(0, ids[i]);
      const Number top = top_of(arena.initial(row));
      if (slots[i] >= 0) {
        arena.expect(cache.select(0, slots[i]), {row, scales.select(0, ids[i])},
                     [&](auto x, auto /*i*/) { return (x[0] - top) * x[1].real(); });
      }
      if (i < 5) {
        arena.expect(tops.select(0, i), {top + arena.initial(scales)[ids[i]]});
      }
    }
    EXPECT_TRUE(arena.matches()) << width;
    EXPECT_EQ(fusion.plan(device().target(), outputs, inputs).kernels(), 1);
  }
}

TEST_P(FusedOperands, OnlyWhatIsMadeOfAMissingRowGoesUnwritten) {
  const Fusion both([](const Value& a, const Value& b) { return std::pair{a, b}; });
  Arena arena(device());
  const View table = arena.small_values(f32, {{2, 16}});
  const View other = arena.small_values(f32, {{2, 16}});
  const View y = arena.allocate(f32, {{2, 16}});
  const View z = arena.allocate(f32, {{2, 16}});
  both(stream(), out(y, z), in(indexed(table, 0, arena.with_values(i32, {-1, 0})), other));
  arena.expect(y.select(0, 1), {table.select(0, 0)}, first_of);
  arena.expect(z, {other}, first_of);
  EXPECT_TRUE(arena.matches());
}

TEST_P(FusedOperands, ViewsOfAValueReachItsSelectors) {
  for (const int axis : {0, 1}) {
    const Fusion swapped([&](const Value& x) {
      const std::vector<Value> halves = split(x, axis, 2);
      return weft::concatenate({halves[1], halves[0]}, axis);
    });
    Arena arena(device());
    const View x = arena.small_values(f32, {{4, 32}});
    const View cache = arena.allocate(f32, {{6, 32}});
    const std::vector<int> slots = {5, -1, 0, 2};
    swapped(stream(), out(indexed(cache, 0, arena.with_values(i32, {slots.begin(), slots.end()}))),
            in(x));
    for (const int i : {0, 2, 3}) {
      const View row = cache.select(0, slots[i]).reshape({2, 16});
      const View source = x.select(0, axis == 0 ? (i + 2) % 4 : i).reshape({2, 16});
      arena.expect(row, {axis == 0 ? source : source.flip(0)}, first_of);
    }
    EXPECT_TRUE(arena.matches()) << axis;
  }
}

TEST_P(FusedOperands, AMaskWithinAReducedRowMasksOnlyTheStore) {
  const Fusion centre([](const Value& x) { return x - sum(x, axes(1), keep_dims); });
  Arena arena(device());
  const View x = arena.small_values(f32, {{2, 40}});
  const View y = arena.allocate(f32, {x.shape()});
  centre(stream(), out(masked_rows(y, 1, arena.with_values(i32, {40, 7}))), in(x));
  for (const auto& [row, count] : {std::pair{0, 40}, {1, 7}}) {
    const Number total = sum_of(arena.initial(x.select(0, row)));
    arena.expect(y.select(0, row).slice(0, 0, count), {x.select(0, row).slice(0, 0, count)},
                 [&](auto v, auto /*i*/) { return v[0] - total; });
  }
  EXPECT_TRUE(arena.matches());
}

TEST_P(FusedOperands, ManyJoinedPartsShareOneMask) {
  const Fusion joined(
      [](Value x) { return weft::concatenate({x, x + 1, x + 2, x + 3, x + 4}, 1); });
  const Tensor y = Tensor::from(device(), std::vector<int>(10, -1), {2, 5});
  joined(stream(), out(weft::masked_rows(y, 1, Tensor::from(device(), std::vector{5, 2}))),
         in(Tensor::from(device(), std::vector{10, 20}, {2, 1})));
  EXPECT_EQ(y.to_vector<int>(), std::vector({10, 11, 12, 13, 14, 20, 21, -1, -1, -1}));
}

TEST_P(FusedOperands, ATensorOfOneElementKeepsItsShapeBesideAList) {
  const Fusion scaled([](Value a, Value k) { return sum(a, weft::all_axes) * k; });
  const Tensor x = Tensor::from(device(), std::vector<float>{1, 2, 3});
  const Tensor y(device(), f32, {1});
  scaled(stream(), out(y),
         in(each(std::vector<View>{x}), Tensor::from(device(), std::vector<float>{2})));
  EXPECT_EQ(y.to_vector<float>()[0], 12);

  const Fusion weighted([](Value a, Value k) { return sum(a * k, weft::all_axes, keep_dims); });
  weighted(stream(), out(y), in(each(std::vector<View>{x, x}), y));
  EXPECT_EQ(y.to_vector<float>()[0], 144);
}

TEST_P(FusedOperands, AListIsReducedAndThenMappedInPlace) {
  const Fusion centre([](const Value& x, const Value& floor) {
    const Value top = maximum(max(x, weft::all_axes), floor);
    return std::pair{x - top, top};
  });
  Arena arena(device());
  const std::vector<View> x = {arena.small_values(f32, {{300}}), arena.with_values(f32, {2, 50})};
  const View top = arena.allocate(f32, {});
  centre(stream(), out(each(x), top), in(each(x), arena.with_values(f32, {9})));
  for (const View& set : x) {
    arena.expect(set, {set}, [](auto v, auto /*i*/) { return v[0] - Real{50}; });
  }
  arena.expect(top, {50});
  EXPECT_TRUE(arena.matches());
}

TEST_P(FusedOperands, AListDrawsWhatItsSetsJoinedWould) {
  const Fusion draw(
      [](const Value& x, const Value& generator) { return random_bits(x, generator); });
  const Tensor whole(device(), u32, {1031});
  const Tensor parts(device(), u32, {1031});
  const std::vector<View> sets = {parts.slice(0, 0, 512), parts.slice(0, 512, 519),
                                  parts.slice(0, 519, 1031)};
  draw(stream(), out(whole), in(whole, weft::Philox{5, 0}));
  draw(stream(), out(each(sets)), in(each(sets), weft::Philox{5, 0}));
  EXPECT_EQ(parts.to_vector<std::uint32_t>(), whole.to_vector<std::uint32_t>());
}

TEST_P(FusedOperands, ATraceTestsForAbsentInputsAndAbsentOutputsAreNotComputed) {
  const Fusion add([](const Value& x, const Value& bias) {
    return std::pair{bias.has_value() ? x + bias : x, sum(x, axes(0))};
  });
  Arena arena(device());
  const View x = arena.small_values(f32, {{3, 8}});
  const View b = arena.small_values(f32, {{8}});
  for (const std::optional<View>& bias : {std::optional<View>(), std::optional(b)}) {
    const View y = arena.allocate(f32, {x.shape()});
    add(stream(), out(y, std::nullopt), in(x, bias));
    arena.expect(y, {x, b}, [&](auto v, auto /*i*/) { return bias ? v[0] + v[1] : v[0]; });
    const weft::Plan plan = add.plan(device().target(), out(y, std::nullopt), in(x, bias));
    EXPECT_EQ(plan.kernels(), 1);
    EXPECT_NO_THROW(map_plan(plan)) << "nothing is reduced";
  }
  EXPECT_TRUE(arena.matches());
}

TEST_P(FusedOperands, ABitCastKeepsEveryBit) {
  const Fusion bits([](const Value& x, const Value& half, const Value& byte) {
    return std::tuple{bit_cast(x, u32), bit_cast(half * 3, u16),
                      bit_cast(bit_cast(byte, e5m2), u8)};
  });
  Arena arena(device());
  const View words = arena.allocate(u32, {{2}});
  const View halves = arena.allocate(u16, {{2}});
  const View bytes = arena.allocate(u8, {{2}});
  bits(stream(), out(words, halves, bytes),
       in(arena.with_values(f32, {1, -2}), arena.with_values(bf16, {1, 129}),
          arena.with_values(u8, {0x7c, 0x81})));
  arena.expect(words, {0x3f800000, 0xc0000000});
  // 387 rounds to 388 in bf16.
  arena.expect(halves, {0x4040, 0x43c2});
  arena.expect(bytes, {0x7c, 0x81});
  EXPECT_TRUE(arena.matches());
}

TEST(FusedOperandPlans, WhatCannotBeDoneIsRefusedWithItsCause) {
  const View x = View::placeholder(f32, {8, 16});
  const View row = View::placeholder(f32, {16});
  const auto rows = indexed(x, 0, View::placeholder(i32, {4}));
  const std::vector<View> sets = {row, row};
  const auto plan = [](auto function, const weft::Outputs& outputs, const weft::Inputs& inputs) {
    return [=] { Fusion(function).plan(weft::Target::parse("sm_90"), outputs, inputs); };
  };
  EXPECT_TRUE(refuses(plan([](const Value& v) { return sum(v, axes(0)); }, out(row), in(rows)),
                      {"input 0 is indexed", "along the axis of an index", "gather()"}));
  EXPECT_TRUE(
      refuses(plan([](const Value& v) { return slice(v, 0, std::nullopt, std::nullopt, -1); },
                   out(each(sets)), in(each(sets))),
              {"input 0 is a list", "sliced"}));
  EXPECT_TRUE(refuses(plan([](const Value& v) { return v + 1; }, out(row), in(std::nullopt)),
                      {"+: input 0 is absent"}));
  EXPECT_TRUE(refuses(plan([](const Value& v) { return bit_cast(v, c128); }, out(row), in(row)),
                      {"bit_cast of f32", "c128"}));
  EXPECT_TRUE(refuses(
      [&] { copy_source().plan(weft::Target::parse("sm_90"), out(row), in(std::nullopt), {}); },
      {"input 0 is absent", "Fusion"}));
}

}  // namespace
}  // namespace test
