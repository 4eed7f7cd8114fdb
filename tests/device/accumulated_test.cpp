// Outputs that results are added to.
#include "tests/support/devices.hpp"
#include "tests/support/lines.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::in;
using weft::out;
using weft::Value;
using weft::View;
using enum weft::DType;

/// Half of these are 1, and a few are out of range at either end.
Group skewed_ids(std::int64_t count, std::int64_t rows) {
  Group ids;
  for (std::int64_t i = 0; i < count; ++i) {
    ids.emplace_back(static_cast<Real>(i % 2 == 0 ? 1 : (i * 37 % (rows + 2)) - 1));
  }
  return ids;
}

/// Returns a table of rows of `width`, after each of the `terms` is added at its id.
Group added(Group table, const Group& ids, const Group& terms, std::int64_t width) {
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const auto place = (static_cast<std::int64_t>(ids[i / width].real()) * width) +
                       static_cast<std::int64_t>(i % width);
    if (place >= 0 && place < std::ssize(table)) {
      table[place] += terms[i];
    }
  }
  return table;
}

class Accumulated : public DeviceTest {
 protected:
  void expect_sums(const Form& form, weft::DType dtype, std::int64_t count, std::int64_t rows,
                   std::int64_t width, const weft::Options& options = {}) const {
    Arena arena(device());
    const View x = arena.small_values(dtype, {{count, width}});
    const View table = arena.small_values(dtype, {{rows, width}});
    const Group ids = skewed_ids(count, rows);
    Group sums = added(arena.initial(table), ids, arena.initial(x), width);
    for (Number& sum : sums) {
      sum = convert(sum, dtype == i64 ? i64 : f32, dtype);
    }
    arena.expect(table, sums);
    const weft::Outputs outputs = out(accumulated(indexed(table, 0, arena.with_values(i32, ids))));
    form.run(stream(), outputs, in(x), options);
    EXPECT_TRUE(arena.matches()) << form.plan(device().target(), outputs, in(x), options).explain();
  }
};
WEFT_ON_EACH_DEVICE(Accumulated);

TEST_P(Accumulated, DuplicatesAllCountAndANarrowFloatRoundsOnce) {
  expect_sums(copy_source(), bf16, 700, 9, 16);
  expect_sums(copy_source(), bf16, 200, 60, 24, {.forced = &fine_lines});
  // These tables have more rows than there are indices.
  expect_sums(copy_source(), bf16, 30, 3000, 8);
  expect_sums(copy_source(), bf16, 0, 3, 8);
  expect_sums(copy_source(), f32, 5000, 300, 1);
  expect_sums(copy_lambda(f32), f32, 40, 7, 1);
}

TEST_P(Accumulated, SingleIntegersAreTallied) {
  expect_sums(copy_source(), i64, 10'000, 50, 1);
  expect_sums(copy_source(), i64, 100, 7000, 1);
  Arena arena(device());
  const View table = arena.with_values(i64, {1, 2});
  const View ids = arena.with_values(i32, {1, 0, 1, 1}).reshape({4, 1});
  // The low words of these carry.
  const View x = arena.with_values(i64, {0xffff'ffff, -5, 0xffff'ffff, 3}).reshape({4, 1});
  arena.expect(table, {-4, 0x2'0000'0003});
  copy_source().run(stream(), out(accumulated(indexed(table, 0, ids))), in(x));
  EXPECT_TRUE(arena.matches());
}

TEST_P(Accumulated, IndexedInputsMasksAndIndicesOfSeveralAxesServe) {
  const weft::Fusion weigh([](Value x, Value weight) { return x * weight; });
  const weft::JitMap both("f",
                          "template <class T> void f(T x, T w, T& y, T& z) { y = z = x * w; }");
  Arena arena(device());
  const View source = arena.small_values(f32, {{5, 4}});
  const View from = arena.with_values(i32, {4, 0, 9, 2, 2, 1}).reshape({2, 3});
  const View to = arena.with_values(i64, {0, 2, 1, 2, 2, 0}).reshape({3, 2}).permute({1, 0});
  const View weights = arena.with_values(f32, {1, 2, 3}).reshape({3, 1});
  const View flags = arena.with_values(boolean, {1, 1, 1, 1, 0, 1}).reshape({2, 3, 1});
  Group terms;
  for (const auto& [row, weight] : {std::pair(4, 1), {0, 2}, {0, 0}, {2, 1}, {2, 0}, {1, 3}}) {
    for (const Number value : arena.initial(source.select(0, row))) {
      terms.push_back(value * static_cast<Real>(weight));
    }
  }
  const auto make_output = [&] {
    const View table = arena.small_values(f32, {{3, 4}});
    arena.expect(table, added(arena.initial(table), arena.initial(to), terms, 4));
    return accumulated(masked(indexed(table, 0, to), flags));
  };
  weigh(stream(), out(make_output()), in(indexed(source, 0, from), weights));
  both(stream(), out(make_output(), make_output()), in(indexed(source, 0, from), weights));
  EXPECT_TRUE(arena.matches());
}

TEST_P(Accumulated, AnOutputWithNoIndicesIsAddedToEachTime) {
  const weft::Fusion column_sums([](Value x) { return sum(x, weft::axes(0)); });
  Arena arena(device());
  const View x = arena.small_values(f16, {{30, 8}});
  const View sums = arena.small_values(f32, {{8}});
  const View first = arena.small_values(f32, {{8}});
  Group wanted_sums = arena.initial(sums);
  Group wanted_first = arena.initial(first);
  const weft::Launch add_sums = column_sums.prepare(device(), out(accumulated(sums)), in(x));
  const weft::Launch add_first =
      copy_lambda(f32).prepare(device(), out(accumulated(first)), in(x.select(0, 0)), {});
  for (int turn = 0; turn < 2; ++turn) {
    add_sums(stream());
    add_first(stream());
    for (int i = 0; i < 8; ++i) {
      wanted_sums[i] += sum_of(lines_of(arena, x, 0)[i]);
      wanted_first[i] += arena.initial(x)[i];
    }
  }
  arena.expect(sums, wanted_sums);
  arena.expect(first, wanted_first);
  EXPECT_TRUE(arena.matches());
}

TEST_P(Accumulated, ItCountsAsAnOutputWhereIntegersBecomeFloats) {
  const weft::Fusion thirds([](Value n) { return std::tuple(n * 1.5, n / 3.0); });
  const weft::Fusion third_and_float([](Value n, Value x) { return n / 3.0 + x; });
  Arena arena(device());
  const View one = arena.with_values(i32, {1});
  const View narrow_sum = arena.with_values(f32, {2});
  const View wide = arena.with_values(f64, {7});
  const View wide_sum = arena.with_values(f64, {0});

  // With no float input, the f64 output decides, although the f32 one is read.
  thirds(stream(), out(accumulated(narrow_sum), wide), in(one));
  arena.expect(narrow_sum, {3.5});
  arena.expect(wide, {1.0 / 3});
  // The f32 input decides, although the f64 output is read.
  third_and_float(stream(), out(accumulated(wide_sum)), in(one, arena.with_values(f32, {0})));
  arena.expect(wide_sum, {1.0F / 3});
  EXPECT_TRUE(arena.matches());
}

TEST_P(Accumulated, AnOverlapWithAnInputIsRefusedAndNothingIsWritten) {
  const weft::Fusion same([](Value x) { return x; });
  Arena arena(device());
  const View x = arena.small_values(f32, {{4}});
  const View ids = arena.with_values(i32, {1, 1});
  for (const Form& form : {copy_source(), copy_lambda(f32), form_of("fusion", same)}) {
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(accumulated(x)), in(x)); },
                        {"output 0 overlaps input 0", "accumulated"}));
    EXPECT_TRUE(refuses(
        [&] { form.run(stream(), out(accumulated(indexed(x, 0, ids))), in(x.slice(0, 2, 4))); },
        {"output 0 overlaps input 0"}));
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(x.slice(0, 0, 2)), in(accumulated(ids))); },
                        {"input 0 is accumulated"}));
  }
  EXPECT_TRUE(arena.matches());
}

}  // namespace
}  // namespace test
