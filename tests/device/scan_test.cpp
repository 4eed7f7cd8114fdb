// Scans, by reducers and in fusions.
#include "kernels/lines/scan.hpp"

#include <numeric>

#include "tests/support/devices.hpp"
#include "tests/support/line_forms.hpp"
#include "tests/support/lines.hpp"
#include "tests/support/plans.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::in;
using weft::out;
using weft::ScanAxis;
using weft::Value;
using weft::View;
using enum weft::DType;

Group chained(const Group& a, const Group& b, ScanAxis axis) {
  Group results(a.size());
  unsigned h = 0;
  for (unsigned count = 0; count < a.size(); ++count) {
    const std::size_t i = axis.is_reversed ? a.size() - 1 - count : count;
    const unsigned before = h;
    h = (((2 * static_cast<unsigned>(a[i].real())) + 1) * h) + static_cast<unsigned>(b[i].real());
    results[i] = axis.is_exclusive ? before + count : h + count + 1;
  }
  return results;
}

class Scans : public DeviceTest {
 protected:
  void expect_chain(const Layout& layout, ScanAxis axis, const weft::Options& options = {},
                    weft::DType dtype = u32) const {
    for (const Form& form : chain_forms(axis)) {
      Arena arena(device());
      const View a = arena.small_values(dtype, layout);
      const View b = arena.small_values(u32, layout);
      const View y = arena.allocate(u32, {layout.shape});
      const auto along = static_cast<int>(axis.axis);
      const std::vector<Group> as = lines_of(arena, a, along);
      const std::vector<Group> bs = lines_of(arena, b, along);
      expect_lines(arena, y, along, [&](std::size_t i) { return chained(as[i], bs[i], axis); });
      form.run(stream(), out(y), in(a, b), options);
      EXPECT_TRUE(arena.matches())
          << form.plan(device().target(), out(y), in(a, b), options).explain();
    }
  }
};
WEFT_ON_EACH_DEVICE(Scans);

TEST_P(Scans, RowsOfEachLengthKeepTheirOrder) {
  for (const int width : {4, 24, 200, 1200, 9000}) {
    expect_chain({{3 + (600 / width), width}}, 1);
    expect_chain({{2, width}}, exclusive(weft::reversed(1)));
  }
  for (const int width : {0, 1, 3, 37, 700, 9001}) {
    expect_chain({{2 + (700 / (width + 1)), width}},
                 width % 2 == 0 ? weft::reversed(1) : weft::exclusive(1));
  }
}

TEST_P(Scans, ColumnsOfEachLengthKeepTheirOrder) {
  for (const int length : {2, 9, 100, 700}) {
    expect_chain({{2, length, 40}}, 1);
    expect_chain({{length, 3}}, exclusive(weft::reversed(0)));
  }
  expect_chain({{5000, 4}}, weft::reversed(0));
  expect_chain({{50, 6, 4}}, weft::exclusive(1));
}

TEST_P(Scans, TilesAndPiecesMeetInOrder) {
  weft::detail::Forced forced = fine_lines;
  forced.lines.team = 4;
  forced.launch_room = 64;
  // With 4 tiles to a node, these have trees of several levels.
  expect_chain({{3, 1100}}, weft::reversed(1), {.forced = &forced});
  expect_chain({{75, 67}}, weft::exclusive(0), {.forced = &forced});
  if (!device().is_gpu()) {
    expect_chain({{200'000}}, weft::reversed(0), {.forced = &forced});
  }
}

TEST_P(Scans, AnyLayoutAndDtypeServes) {
  expect_chain({{3, 5, 70}, Dims{2, -500, 7}}, 2, {}, u8);
  expect_chain({{3, 5, 70}, Dims{2, -500, 7}}, 1, {.batch_invariant = true}, u8);
}

TEST_P(Scans, APreparedScanInPlaceTakesOtherLengths) {
  const weft::JitScan sum("sum");
  Arena arena(device());
  const View x = arena.small_values(f32, {{20'000}});
  Group wanted = arena.initial(x);
  const weft::Launch launch = sum.prepare(device(), out(x), in(x), 0);
  launch(stream());
  std::partial_sum(wanted.begin(), wanted.end(), wanted.begin());
  launch(stream(), out(x.slice(0, 0, 8)), in(x.slice(0, 0, 8)));
  std::partial_sum(wanted.begin(), wanted.begin() + 8, wanted.begin());
  arena.expect(x, wanted);
  EXPECT_TRUE(arena.matches());
}

TEST_P(Scans, ALargeAccumulatorTakesFewerThreads) {
  const weft::JitScan delay("Delay", R"(struct Delay {
    struct Latest { int count; float value[160]; };
    Latest identity() const { return {}; }
    Latest map(float x) const { return {1, {x}}; }
    Latest combine(const Latest& earlier, Latest later) const {
      for (int i = 0; i < earlier.count && later.count < 160; ++i) {
        later.value[later.count++] = earlier.value[i];
      }
      return later;
    }
    float finish(const Latest& latest, long long) const { return latest.value[159]; }
  };)");
  Arena arena(device());
  const View x = arena.small_values(f32, {{401}});
  const View y = arena.allocate(f32, {{401}});
  Group wanted = arena.initial(x);
  wanted.insert(wanted.begin(), 159, 0);
  wanted.resize(401);
  arena.expect(y, wanted);
  delay(stream(), out(y), in(x), 0);
  EXPECT_TRUE(arena.matches());
}

TEST_P(Scans, AFusionHasItsWorkBeforeAndAfterInOneKernel) {
  const weft::Fusion fusion([](Value x, Value weight) {
    const Value latest = scan(
        [](const Value& earlier, const Value& later) { return where(later > 4, later, earlier); },
        x, 1);
    return std::tuple(cumsum(x * weight, 1) - x, latest + index_along(x, 1));
  });
  Arena arena(device());
  const View x = arena.small_values(bf16, {{3, 5000}});
  const View weight = arena.small_values(f32, {{5000}});
  const View sums = arena.allocate(f32, {{3, 5000}});
  const View latest = arena.allocate(i32, {{3, 5000}});
  const std::vector<Group> rows = lines_of(arena, x, 1);
  const Group weights = arena.initial(weight);
  Group wanted_sums;
  Group wanted_latest;
  for (const Group& row : rows) {
    Number total = 0;
    Number last = row[0];
    for (std::size_t i = 0; i < row.size(); ++i) {
      total += row[i] * weights[i];
      last = row[i].real() > 4 ? row[i] : last;
      wanted_sums.push_back(total - row[i]);
      wanted_latest.push_back(last + static_cast<Real>(i));
    }
  }
  arena.expect(sums, wanted_sums);
  arena.expect(latest, wanted_latest);
  fusion(stream(), out(sums, latest), in(x, weight));
  EXPECT_TRUE(arena.matches());
  EXPECT_EQ(fusion.plan(device().target(), out(sums, latest), in(x, weight)).kernels(), 1);
}

TEST_P(Scans, BadCallsAreRefusedAndNothingIsWritten) {
  Arena arena(device());
  const View x = arena.small_values(u32, {{4, 6}});
  const View y = arena.allocate(u32, {{4, 6}});
  const View rows = arena.with_values(i32, {0, 1, 2, 3});
  for (const Form& form : chain_forms(1)) {
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(y.select(0, 0)), in(x, x)); },
                        {"output 0 has shape [6]", "gives [4, 6]"}));
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(x), in(x.flip(1), y)); },
                        {"output 0 overlaps input 0"}));
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(y), in(indexed(x, 0, rows), x)); },
                        {"indexed or masked"}));
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(accumulated(y)), in(x, x)); },
                        {"output 0 is accumulated"}));
  }
  EXPECT_TRUE(arena.matches());
}

TEST(ScanPlans, WorkspaceIsSmallAndOnlyForLinesOfSeveralTiles) {
  const weft::JitScan sum("sum");
  const auto plan_for = [&](const Dims& shape, int axis) {
    const View x = View::placeholder(f32, shape);
    return sum.plan(weft::Target::parse("sm_90"), out(x), in(x), axis);
  };
  EXPECT_EQ(plan_for({16384, 4096}, 1).launches(), 1);
  for (const weft::Plan& plan :
       {plan_for({16384, 4096}, 0), plan_for({std::int64_t{1} << 33}, 0)}) {
    EXPECT_EQ(plan.launches(), 2);
    EXPECT_LT(work_of<weft::detail::ScanWork>(plan).workspace_bytes() * 100, plan.bytes_moved());
  }
}

}  // namespace
}  // namespace test
