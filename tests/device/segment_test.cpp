// Reductions over ranges that offsets on the device give.
#include <numeric>
#include "kernels/lines/segments.hpp"
#include "tests/support/plans.hpp"

#include "tests/support/devices.hpp"
#include "tests/support/line_forms.hpp"
#include "tests/support/lines.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::in;
using weft::out;
using weft::Value;
using weft::View;
using Offsets = std::vector<int>;
using enum weft::DType;

/// Returns `function` of each range of a line, with the offsets moved into it.
Group of_ranges(const Group& line, const Offsets& offsets,
                const std::function<Number(const Group&, int begin)>& function) {
  Group results;
  for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
    const int begin = std::clamp<int>(offsets[i], 0, static_cast<int>(line.size()));
    const int end = std::clamp<int>(offsets[i + 1], begin, static_cast<int>(line.size()));
    results.push_back(function({line.begin() + begin, line.begin() + end}, begin));
  }
  return results;
}

Number dot_of(const Group& products, int /*begin*/) {
  return sum_of(products) + (static_cast<Real>(products.size()) / 4);
}

/// Has empty and short ranges around two long ones.
Offsets ragged(int length) {
  Offsets offsets = {1, 1};
  for (int i = 0; offsets.back() < length; ++i) {
    offsets.push_back(std::min(
        offsets.back() + (i == 7 || i == 40 ? length / 3 : (i % 23 == 3 ? 60 : i % 5)), length));
  }
  return offsets;
}

class Segments : public DeviceTest {
 protected:
  void expect_dots(const Dims& shape, int axis, const Offsets& offsets,
                   const weft::Options& options = {}, weft::DType offset_type = i32) const {
    for (int form = 0; form < 2; ++form) {
      Arena arena(device());
      const View x = arena.small_values(f32, {shape});
      Dims results = shape;
      results[axis] = std::ssize(offsets) - 1;
      const View y = arena.allocate(f32, {results});
      const std::vector<Group> lines = lines_of(arena, x, axis);
      expect_lines(arena, y, axis,
                   [&](std::size_t i) { return of_ranges(lines[i], offsets, dot_of); });
      const Form dot =
          dot_forms(segments(axis, arena.with_values(offset_type, numbers_of(offsets))))[form];
      dot.run(stream(), out(y), in(x, 1.F), options);
      EXPECT_TRUE(arena.matches())
          << dot.plan(device().target(), out(y), in(x, 1.F), options).explain();
    }
  }
};
WEFT_ON_EACH_DEVICE(Segments);

TEST_P(Segments, RangesOfAnyLengthAreReduced) {
  weft::detail::Forced pieces = fine_lines;
  pieces.launch_room = 64;
  for (const weft::Options& options : {weft::Options{}, {.forced = &pieces}}) {
    expect_dots({2, 2500}, 1, ragged(2500), options);
    expect_dots({400, 12}, 0, ragged(400), options, u16);
  }
  // A block shares the loads of these, and skips most of the long ones.
  expect_dots({27'000}, 0, ragged(27'000));
  expect_dots({300, 264}, 0, {0, 0, 290, 299}, {}, i64);
  expect_dots({2, 300}, 1, ragged(300), {.batch_invariant = true});
  expect_dots({3, 0}, 1, {0, 0, 0});
  expect_dots({3, 5}, 1, {2});
  if (!device().is_gpu()) {
    expect_dots({300'000}, 0, {0, 5, 299'000}, {.forced = &fine_lines});
  }
}

TEST_P(Segments, OffsetsThatFallOrPassTheEndsStayInBounds) {
  expect_dots({2, 60}, 1, {-7, 9, 4, 50, 1000, 3, -2, 70});
  // Here the results are not specified, so only the memory around them is checked.
  Arena arena(device());
  const View x = arena.small_values(f32, {{500}});
  const View y = arena.allocate(f32, {{5}});
  const View offsets = arena.with_values(i64, {400, -1, 1e18, 20, 300, 10});
  for (const Form& form : dot_forms(segments(0, offsets))) {
    form.run(stream(), out(y), in(x, 1.F), {.forced = &fine_lines});
    form.run(stream(), out(y), in(x.slice(0, 0, 70), 1.F));
  }
  arena.expect(y, arena.current(y));
  EXPECT_TRUE(arena.matches());
}

TEST(SegmentPlans, OnlyShortSegmentsOfADenseLineShareTheirLoads) {
  const auto shares_loads = [](const View& x, int count) {
    const weft::Plan plan = weft::JitReduce("sum").plan(
        weft::Target::parse("sm_90"), out(View::placeholder(f32, {count})), in(x),
        segments(0, View::placeholder(i32, {count + 1})));
    return work_of<weft::detail::SegmentWork>(plan).teams().short_slots != 0;
  };
  const View x = View::placeholder(f32, {27'000});
  const int count = static_cast<int>(ragged(27'000).size()) - 1;
  EXPECT_TRUE(shares_loads(x, count));
  EXPECT_FALSE(shares_loads(x.flip(0), count));
  EXPECT_FALSE(shares_loads(x, 100));
}

TEST_P(Segments, AnIndexOutOfRangeLeavesItsElementOut) {
  const Offsets offsets = ragged(300);
  Offsets columns(300);
  for (int i = 0; i < 300; ++i) {
    columns[i] = (i * 7 % 23) - 1;
  }
  Arena arena(device());
  const View values = arena.small_values(f32, {{300}});
  const View x = arena.small_values(bf16, {{20}});
  const View starts = arena.with_values(i32, numbers_of(offsets));
  const auto picked = indexed(x, 0, arena.with_values(i16, numbers_of(columns)));
  Group products = arena.initial(values);
  for (int i = 0; i < 300; ++i) {
    products[i] *= columns[i] >= 0 && columns[i] < 20 ? arena.initial(x)[columns[i]] : 0;
  }
  for (const Form& form : dot_forms(segments(0, starts))) {
    const View y = arena.allocate(f32, {{starts.size() - 1}});
    arena.expect(y, of_ranges(products, offsets, dot_of));
    form.run(stream(), out(y), in(values, picked));
  }
  EXPECT_TRUE(arena.matches());
}

TEST_P(Segments, AFusionHasSeveralReductionsAndWorkOnTheirResults) {
  const weft::Fusion fusion([](Value x, Value starts, Value bias) {
    return std::tuple(sum(x * x, segments(0, starts)) + bias, argmax(x, segments(0, starts)));
  });
  const Offsets offsets = {0, 1, 9, 150, 160};
  Arena arena(device());
  const View x = arena.small_values(f16, {{160, 8}});
  const View bias = arena.with_values(f32, {10, 20, 30, 40}).reshape({4, 1});
  const View squares = arena.allocate(f32, {{4, 8}});
  const View largest = arena.allocate(i64, {{4, 8}});
  const std::vector<Group> lines = lines_of(arena, x, 0);
  expect_lines(arena, squares, 0, [&](std::size_t i) {
    Real added = 0;
    return of_ranges(lines[i], offsets, [&](const Group& range, int /*begin*/) {
      return std::inner_product(range.begin(), range.end(), range.begin(), Number(added += 10));
    });
  });
  expect_lines(arena, largest, 0, [&](std::size_t i) {
    return of_ranges(lines[i], offsets, [](const Group& range, int begin) {
      return argmax_of(range) + static_cast<Real>(begin);
    });
  });
  const weft::Inputs inputs = in(x, arena.with_values(u8, numbers_of(offsets)), bias);
  fusion(stream(), out(squares, largest), inputs);
  EXPECT_TRUE(arena.matches());
  EXPECT_EQ(fusion.plan(device().target(), out(squares, largest), inputs).kernels(), 1);
}

TEST_P(Segments, BadCallsAreRefusedAndNothingIsWritten) {
  Arena arena(device());
  const View x = arena.small_values(f32, {{3}});
  const View offsets = arena.with_values(i32, {0, 1, 2, 3});
  EXPECT_TRUE(refuses([&] { segments(0, x); }, {"the offsets are f32", "integer"}));
  EXPECT_TRUE(refuses([&] { segments(0, offsets.reshape({2, 2})); }, {"[2, 2]", "rank 1"}));
  for (const Form& form : dot_forms(segments(0, offsets))) {
    EXPECT_TRUE(
        refuses([&] { form.run(stream(), out(x), in(x, 1.F)); }, {"overlaps input 0", "in place"}));
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(offsets.slice(0, 0, 3)), in(x, 1.F)); },
                        {"overlaps", "offsets"}));
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(offsets), in(x, 1.F)); },
                        {"has shape [4]", "gives [3]"}));
  }
  EXPECT_TRUE(arena.matches());
}

}  // namespace
}  // namespace test
