// Indexed and masked operands of maps, in every form.
#include "tests/support/devices.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::in;
using weft::indexed;
using weft::masked;
using weft::masked_rows;
using weft::out;
using weft::View;
using enum weft::DType;

Number added(std::span<const Number> x, std::int64_t /*index*/) {
  return x[0] + x[1];
}
Number subtracted(std::span<const Number> x, std::int64_t /*index*/) {
  return x[0] - x[1];
}

/// Its body runs once for each form, on an arena of its own that must then match.
class Selections : public DeviceTest {
 protected:
  void for_each_form(const std::function<void(const Form&, Arena&)>& body) const {
    for (const Form& form : selecting_forms()) {
      Arena arena(device());
      body(form, arena);
      EXPECT_TRUE(arena.matches()) << form.name;
    }
  }
};
WEFT_ON_EACH_DEVICE(Selections);

TEST_P(Selections, AGatherWritesNothingWhereItsIndexIsOutOfRange) {
  const std::vector<int> rows = {4, -1, 0, 5, 4, 2};
  // An odd pitch leaves only every other row aligned.
  for (const int pitch : {1072, 1073}) {
    for_each_form([&](const Form& form, Arena& arena) {
      const View table = arena.small_values(bf16, {{5, 1067}, Dims{pitch, 1}});
      const View ids = arena.with_values(i64, {rows.begin(), rows.end()}).reshape({2, 3});
      const View bias = arena.small_values(bf16, {{1067}});
      const View sum = arena.allocate(bf16, {{6, 1067}, Dims{1072, 1}});
      const View difference = arena.allocate(bf16, {{6, 1067}, Dims{1072, 1}});
      form.run(stream(), out(sum.reshape({2, 3, -1}), difference.reshape({2, 3, -1})),
               in(indexed(table, 0, ids), bias));
      for (const int i : {0, 2, 4, 5}) {
        arena.expect(sum.select(0, i), {table.select(0, rows[i]), bias}, added);
        arena.expect(difference.select(0, i), {table.select(0, rows[i]), bias}, subtracted);
      }
    });
  }
}

TEST_P(Selections, AScatterSkipsOnlyItsOwnOutputWithIndicesOfAnyIntegerType) {
  for (const weft::DType type : {i8, u8, i16, u16, i32, u32, i64, u64}) {
    for_each_form([&](const Form& form, Arena& arena) {
      // As a byte with a sign, 200 is negative, and so out of range though the axis is that long.
      const std::vector<std::uint64_t> slots = {7, 200, ~0ULL, 0};
      std::vector<std::uint8_t> bytes;
      for (const std::uint64_t slot : slots) {
        for (int byte = 0; byte < weft::size_of(type); ++byte) {
          bytes.push_back(static_cast<std::uint8_t>(slot >> (8 * byte)));
        }
      }
      const View cache = arena.allocate(f32, {{2, 201, 16}}).flip(1);
      const View a = arena.small_values(f32, {{2, 4, 16}});
      const View difference = arena.allocate(f32, {a.shape()});
      form.run(stream(),
               out(indexed(cache, -2, arena.with_bytes(type, bytes.data(), 4)), difference),
               in(a, 1.F));
      const View one = arena.with_values(f32, {1});
      for (const int i : type == i8 ? std::vector{0, 3} : std::vector{0, 1, 3}) {
        arena.expect(cache.select(1, static_cast<int>(slots[i])), {a.select(1, i), one}, added);
      }
      arena.expect(difference, {a, one}, subtracted);
    });
  }
}

TEST_P(Selections, IndicesMayChangeAlongARow) {
  for_each_form([&](const Form& form, Arena& arena) {
    std::vector<Number> sources;
    std::vector<Number> targets;
    for (int i = 0; i < 300; ++i) {
      sources.emplace_back(i * 7 % 41);
      targets.emplace_back(299 - i);
    }
    const View a = arena.small_values(f32, {{3, 40}});
    const View b = arena.small_values(f32, {{3, 300}});
    const View sum = arena.allocate(f32, {b.shape()});
    const View difference = arena.allocate(f32, {b.shape()});
    form.run(stream(), out(indexed(sum, 1, arena.with_values(i32, targets)), difference),
             in(indexed(a, 1, arena.with_values(i16, sources)), b));
    for (int i = 0; i < 300; ++i) {
      if (const int source = i * 7 % 41; source < 40) {
        arena.expect(sum.select(1, 299 - i), {a.select(1, source), b.select(1, i)}, added);
        arena.expect(difference.select(1, i), {a.select(1, source), b.select(1, i)}, subtracted);
      }
    }
  });
}

TEST_P(Selections, DuplicateIndicesGiveOneOfTheCandidates) {
  for (const Form& form : selecting_forms()) {
    Arena arena(device());
    const View a = arena.with_values(bf16, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16});
    const View target = arena.with_values(bf16, std::vector<Number>(16, -1));
    const View slots = arena.with_values(i32, {2}).broadcast_to({16});
    form.run(stream(), out(indexed(target, 0, slots), arena.allocate(bf16, {{16}})), in(a, 0.F));
    std::vector<Number> found = arena.current(target);
    EXPECT_EQ(std::ranges::count(arena.initial(a), found[2]), 1) << form.name;
    EXPECT_EQ(std::ranges::count(found, Number(-1)), 15) << form.name;
  }
}

TEST_P(Selections, FlagsAndCountsMaskTheirOwnOutputs) {
  for_each_form([&](const Form& form, Arena& arena) {
    const std::vector<int> counts = {2, 0, 9, -3};
    const View a = arena.small_values(bf16, {{4, 5, 520}});
    const View b = arena.small_values(bf16, {a.shape()});
    const View sum = arena.allocate(bf16, {a.shape()});
    const std::array<std::uint8_t, 4> flags = {0, 0x80, 1, 0};
    form.run(stream(),
             out(masked_rows(sum, 1, arena.with_values(i32, {counts.begin(), counts.end()})),
                 masked(b, arena.with_bytes(boolean, flags.data(), 4).reshape({4, 1, 1}))),
             in(a, b));
    for (int i = 0; i < 4; ++i) {
      const auto valid = [&](const View& x) {
        return x.select(0, i).slice(0, 0, std::max(counts[i], 0));
      };
      if (counts[i] > 0) {
        arena.expect(valid(sum), {valid(a), valid(b)}, added);
      }
      if (flags.at(i) != 0) {
        arena.expect(b.select(0, i), {a.select(0, i), b.select(0, i)}, subtracted);
      }
    }
  });
}

TEST_P(Selections, ALaunchReadsItsSelectorsAtEachRun) {
  for_each_form([&](const Form& form, Arena& arena) {
    const View a = arena.small_values(f32, {{3, 64}});
    const View cache = arena.allocate(f32, {{2, 8, 64}});
    const View slots = arena.with_values(i32, {5, 1, 6, 0, 2, 3}).reshape({2, 3});
    const View counts = arena.with_values(i64, {2, 1});
    const auto outputs = [&](int which) {
      const auto write = [&](int half) {
        return masked_rows(indexed(cache.select(0, half), 0, slots.select(0, which)), 0,
                           counts.select(0, which));
      };
      return out(write(0), write(1));
    };
    const weft::Launch launch = form.prepare(device(), outputs(0), in(a, a), {});
    launch(stream());
    launch(stream(), outputs(1), in(a, a));
    for (const auto& [row, slot] : {std::pair{0, 5}, {1, 1}, {0, 0}}) {
      const std::vector<View> rows = {a.select(0, row), a.select(0, row)};
      arena.expect(cache.select(0, 0).select(0, slot), rows, added);
      arena.expect(cache.select(0, 1).select(0, slot), rows, subtracted);
    }
  });
}

TEST_P(Selections, AnEmptyAxisHasNoIndexInRange) {
  for_each_form([&](const Form& form, Arena& arena) {
    const View none(nullptr, f32, {0, 64});
    form.run(stream(), out(arena.allocate(f32, {{2, 64}}), arena.allocate(f32, {{2, 64}})),
             in(indexed(none, 0, arena.with_values(i32, {0, -1})), 1.F));
  });
}

TEST_P(Selections, BadOperandsAreRefusedAndNothingIsWritten) {
  for_each_form([&](const Form& form, Arena& arena) {
    const View x = arena.allocate(f32, {{4, 4}});
    const View y = arena.allocate(f32, {{4, 4}});
    const View z = arena.allocate(f32, {{8, 4}});
    const View ids = arena.with_values(i32, {0, 1, 2, 3});
    const auto refused = [&](const weft::Outputs& outputs, const weft::Inputs& inputs,
                             std::initializer_list<std::string_view> parts) {
      return refuses([&] { form.run(stream(), outputs, inputs); }, parts);
    };
    EXPECT_TRUE(refused(out(indexed(z, 0, ids), y), in(z.slice(0, 4, 8), x),
                        {"output 0 overlaps input 0"}));
    EXPECT_TRUE(refused(out(indexed(x, 0, ids), y), in(indexed(x, 0, ids), 1.F), {"in place"}));
    EXPECT_TRUE(refused(out(x, y), in(indexed(z, 0, x.bit_cast(i32).select(0, 0)), 1.F),
                        {"output 0 overlaps a tensor of indices"}));
    EXPECT_TRUE(refused(out(indexed(z.select(0, 0).broadcast_to({4, 4}), 0, ids), y), in(x, x),
                        {"output 0 overlaps itself"}));
    EXPECT_TRUE(refused(out(x, y), in(masked(x, ids), 1.F), {"input 0 is masked"}));
    EXPECT_TRUE(refused(out(masked(x, View(nullptr, i32, {})), y), in(x, x), {"null pointer"}));
  });
}

TEST_P(Selections, AReductionPointsToFusions) {
  Arena arena(device());
  const View x = arena.allocate(f32, {{4}});
  const auto inputs = in(indexed(x, 0, arena.with_values(i32, {0})));
  for (const Form& form : sum_forms(weft::all_axes)) {
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(arena.allocate(f32, {})), inputs); },
                        {"indexed or masked", "Fusion"}));
  }
}

TEST(Selectors, MustBeIntegersOfAFittingShape) {
  const View x = View::placeholder(f32, {4, 6});
  const View ids = View::placeholder(i32, {3});
  EXPECT_TRUE(refuses([&] { indexed(x, 0, x); }, {"indices are f32", "integer"}));
  EXPECT_TRUE(refuses([&] { indexed(x, 0, View::placeholder(boolean, {3})); }, {"integer"}));
  EXPECT_TRUE(refuses([&] { indexed(x, 2, ids); }, {"axis 2", "[4, 6]"}));
  EXPECT_TRUE(refuses([&] { masked(x, x); }, {"flags are f32"}));
  EXPECT_TRUE(refuses([&] { masked(x, ids); }, {"[3]", "[4, 6]"}));
  EXPECT_TRUE(refuses([&] { masked_rows(x, 1, ids); }, {"[3]", "[4] before axis 1"}));
}

TEST(Selectors, LeaveRowsVectorised) {
  const View cache = View::placeholder(bf16, {1000, 8, 128});
  const View x = View::placeholder(bf16, {64, 8, 128});
  const View ids = View::placeholder(i64, {64});
  for (const Form& form : selecting_forms()) {
    const weft::Plan plan =
        form.plan(weft::Target::parse("gfx942"),
                  out(indexed(cache, 0, ids), masked_rows(x, 0, ids.select(0, 0))),
                  in(indexed(cache, 0, ids), x), {});
    EXPECT_GT(vector_bytes(plan)[0], 2) << form.name;
    EXPECT_GT(vector_bytes(plan)[2], 2) << form.name;
    const weft::detail::PrebuiltKernel* prebuilt = map_plan(plan).prebuilt;
    EXPECT_EQ(prebuilt != nullptr && prebuilt->is_general, form.name == "general lambda");
  }
}

}  // namespace
}  // namespace test
