// Any layout gives the reference's result, and touches nothing else.
#include <algorithm>
#include <numeric>

#include "tests/support/arena.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/forms.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/random_layout.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::DType;
using weft::in;
using weft::out;
using weft::View;
using enum weft::DType;
using Arguments = std::span<const Number>;

WEFT_DEVICE_SUITE(Layouts);

Number copied(Arguments x, std::int64_t /*index*/) {
  return x[0];
}

Dims random_shape(Random& random) {
  Dims shape;
  for (auto outer = random() % 4; outer > 0; --outer) {
    shape.push_back(1 + (random() % 5));
  }
  shape.push_back(std::array{1, 2, 3, 7, 8, 16, 17, 46, 64, 131}[random() % 10]);
  return shape;
}

/// Source text is compiled anew for most layouts, so it gets fewer of them.
int trials_for(const Form& form) {
  return form.name == "lambda" ? 600 : 24;
}

TEST_P(Layouts, RandomLayoutsAndDtypes) {
  for (const Form& form : combine_forms()) {
    Random random(3);
    for (int trial = 0; trial < trials_for(form); ++trial) {
      // Two trials in three stay within a lambda's fast kernels.
      const std::vector<DType> choices =
          trial % 3 == 0 ? all_dtypes() : std::vector{f32, f16, bf16, bf16};
      const auto any = [&] { return choices[random() % choices.size()]; };
      const auto real = [&] { return weft::detail::component_of(any()); };
      const Dims shape = random_shape(random);
      Arena arena(device());
      const auto input = [&](DType dtype) {
        return arena.small_values(dtype, random_layout(random, shape, dtype, true));
      };
      const DType output = any();
      const View y = arena.allocate(output, random_layout(random, shape, output, false));
      const std::vector<View> x = {input(real()), input(real())};
      form.run(stream(), out(y), in(x));
      arena.expect(y, x, combined);
      ASSERT_TRUE(arena.matches()) << form.name << ", trial " << trial;
    }
  }
}

TEST_P(Layouts, RandomLayoutsOfEachElementSize) {
  for (const DType dtype : {u8, bf16, i32, f64, c64, c128}) {
    for (const Form& form : {copy_lambda(dtype), copy_source()}) {
      Random random(4);
      for (int trial = 0; trial < trials_for(form) / 4; ++trial) {
        const Dims shape = random_shape(random);
        Arena arena(device());
        const View y = arena.allocate(dtype, random_layout(random, shape, dtype, false));
        const View x = arena.allocate(dtype, random_layout(random, shape, dtype, true));
        form.run(stream(), out(y), in(x));
        arena.expect(y, arena.initial(x.broadcast_to(shape)));
        ASSERT_TRUE(arena.matches()) << dtype << " by " << form.name << ", trial " << trial;
      }
    }
  }
}

TEST_P(Layouts, TheIndexIsRowMajorWhateverTheStrides) {
  Random random(5);
  for (int trial = 0; trial < 200; ++trial) {
    const Dims shape = random_shape(random);
    Arena arena(device());
    const View y = arena.allocate(f64, random_layout(random, shape, f64, false));
    const DType dtype = trial % 2 == 0 ? f32 : u8;
    const View x = arena.small_values(dtype, random_layout(random, shape, dtype, true));
    indexed_lambda().run(stream(), out(y), in(x));
    arena.expect(y, {x}, [](Arguments v, std::int64_t index) {
      return static_cast<Real>(index) + (v[0] / 2.L);
    });
    ASSERT_TRUE(arena.matches()) << "trial " << trial;
  }
}

TEST_P(Layouts, EveryLengthOfTail) {
  std::vector<int> lengths(50);
  std::iota(lengths.begin(), lengths.end(), 0);
  lengths.insert(lengths.end(), {4095, 4096, 4097, 70001});
  for (const Form& form : where_forms()) {
    for (const int length : lengths) {
      Arena arena(device());
      const View y = arena.allocate(bf16, {{length}});
      const std::vector<View> x = {arena.small_values(boolean, {{length}}),
                                   arena.small_values(bf16, {{length}}),
                                   arena.small_values(bf16, {{length}})};
      form.run(stream(), out(y), in(x));
      arena.expect(y, x,
                   [](Arguments v, std::int64_t /*index*/) { return v[0] != 0.L ? v[1] : v[2]; });
      ASSERT_TRUE(arena.matches()) << form.name << ", length " << length;
    }
  }
}

TEST_P(Layouts, SeveralOutputsEachWithItsOwnLayout) {
  for (const Form& form : butterfly_forms()) {
    Arena arena(device());
    const View sum = arena.allocate(f16, {{9, 40}});
    const View difference = arena.allocate(f32, {{40, 9}}).permute({1, 0}).flip(1);
    const std::vector<View> x = {arena.small_values(f32, {{9, 40}}),
                                 arena.small_values(bf16, {{9, 1}})};
    form.run(stream(), out(sum, difference), in(x));
    arena.expect(sum, x, [](Arguments v, std::int64_t /*index*/) { return v[0] + v[1]; });
    arena.expect(difference, x, [](Arguments v, std::int64_t /*index*/) { return v[0] - v[1]; });
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST_P(Layouts, InPlaceGivesWhatOutOfPlaceWould) {
  for (const Form& form : butterfly_forms()) {
    Arena arena(device());
    const View both = arena.small_values(f32, {{5, 2002}});
    for (const auto& [a, b] : {std::pair(both.slice(0, 0, 2), both.slice(0, 2, 4)),
                               std::pair(both.select(0, 4).slice(0, 0, 2002, 2),
                                         both.select(0, 4).slice(0, 1, 2002, 2))}) {
      form.run(stream(), out(b, a), in(a, b));
      arena.expect(b, {a, b}, [](Arguments v, std::int64_t /*index*/) { return v[0] + v[1]; });
      arena.expect(a, {a, b}, [](Arguments v, std::int64_t /*index*/) { return v[0] - v[1]; });
    }
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST_P(Layouts, RanksZeroAndSixteen) {
  for (const Form& form : combine_forms()) {
    for (const int rank : {0, 16}) {
      const Dims shape = std::vector<int>(rank, 2);
      std::vector<int> reversed(rank);
      std::iota(reversed.rbegin(), reversed.rend(), 0);
      Arena arena(device());
      const View y = arena.allocate(f32, {shape});
      const std::vector<View> x = {arena.small_values(f32, {shape}).permute(reversed),
                                   arena.small_values(f32, {{}})};
      form.run(stream(), out(y), in(x));
      arena.expect(y, x, combined);
      EXPECT_TRUE(arena.matches()) << form.name << ", rank " << rank;
    }
  }
}

TEST_P(Layouts, ThirtyTwoOperandsOfRankSixteen) {
  const weft::JitMap sum("sum",
                         "template <class T, class... A> T sum(A... a) { return (a + ...); }");
  Arena arena(device());
  const View y = arena.allocate(i32, {std::vector<int>(16, 2)});
  std::vector<View> x;
  for (int i = 0; i < 31; ++i) {
    Dims shape = std::vector<int>(16, 1);
    shape[i % 16] = 2;
    x.push_back(arena.small_values(i32, {shape}));
  }
  sum(stream(), out(y), in(x));
  arena.expect(y, x, [](Arguments v, std::int64_t /*index*/) {
    return std::accumulate(v.begin(), v.end(), Number());
  });
  EXPECT_TRUE(arena.matches());
}

TEST_P(Layouts, RowsThatAreNotAlignedToAVector) {
  for (const Form& form : {copy_lambda(f32), copy_source()}) {
    for (const auto& [dtype, source, target] :
         {std::tuple(bf16, Layout{{7, 46}, Dims{48, 1}}, Layout{{7, 46}, Dims{46, 1}}),
          std::tuple(f32, Layout{{2, 512}}, Layout{{2, 512}, Dims{1185, 1}})}) {
      Arena arena(device());
      const View x = arena.small_values(dtype, source);
      const View y = arena.allocate(dtype, target);
      form.run(stream(), out(y), in(x));
      arena.expect(y, {x}, copied);
      EXPECT_TRUE(arena.matches()) << dtype << " by " << form.name;
    }
  }
}

TEST_P(Layouts, PeeledRowsOfEveryPitchAndStart) {
  for (const Form& form : combine_forms()) {
    for (const DType dtype : {u8, bf16, f32}) {
      for (int trial = 0; trial < 32; ++trial) {
        const int columns = 130 + trial;
        const Layout pitched{
            {5, columns}, Dims{columns + (trial / 8), 1}, trial % 7 * bytes_of(dtype)};
        Arena arena(device());
        const View y = arena.allocate(dtype, pitched);
        const std::vector<View> x = {arena.small_values(dtype, pitched),
                                     arena.small_values(bf16, {{columns}})};
        form.run(stream(), out(y), in(x));
        arena.expect(y, x, combined);
        ASSERT_TRUE(arena.matches()) << dtype << " by " << form.name << ", trial " << trial;
      }
    }
  }
}

TEST_P(Layouts, APeeledRowMayBeShorterThanItsHead) {
  for (const Form& form : increment_forms()) {
    for (int length = 1; length < 40; ++length) {
      Arena arena(device());
      const View y = arena.allocate(u8, {{length}, std::nullopt, 1 + (length % 15)});
      const View x = arena.small_values(u8, {{length}, std::nullopt, 1});
      form.run(stream(), out(y), in(x));
      arena.expect(y, {x}, [](Arguments v, std::int64_t /*index*/) { return v[0] + 1.L; });
      ASSERT_TRUE(arena.matches()) << form.name << ", length " << length;
    }
  }
}

TEST_P(Layouts, NoElementsMeansNoWorkAndNoNeedOfMemory) {
  for (const Form& form : combine_forms()) {
    Arena arena(device());
    const View row = arena.small_values(f32, {{1, 5}});
    form.run(stream(), out(View(nullptr, f32, {0, 5})), in(row, View(nullptr, f32, {0, 1})));
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

/// At some pitch the windows are as far apart as the CPU's blocks are wide, but the last is
/// narrower.
TEST_P(Layouts, OverlappingWindowsBesideATransposedOperand) {
  for (const int pitch : {16, 32, 64, 128}) {
    Arena arena(device());
    const Dims shape = {70, pitch + 5};
    const View y = arena.allocate(f32, {shape});
    const std::vector<View> x = {arena.small_values(f32, {shape, Dims{pitch, 1}}),
                                 arena.small_values(f32, {shape, Dims{1, 70}})};
    combine_forms()[0].run(stream(), out(y), in(x));
    arena.expect(y, x, combined);
    EXPECT_TRUE(arena.matches()) << "pitch " << pitch;
  }
}

TEST_P(Layouts, ManyMisalignedOperandsAreSpread) {
  const Form lambda = butterfly_forms()[0];
  for (const int columns : {512, 1027}) {
    Arena arena(device());
    const auto off_by = [&](int bytes) { return Layout{{3, columns}, Dims{1040, 1}, bytes}; };
    const std::vector<View> y = {arena.allocate(f32, off_by(0)), arena.allocate(f32, off_by(4))};
    const std::vector<View> x = {arena.small_values(f32, off_by(8)),
                                 arena.small_values(f32, off_by(4))};
    EXPECT_TRUE(
        uses(lambda.plan(weft::Target::parse("sm_90"), out(y), in(x), {}), {Way::map_spread}));
    lambda.run(stream(), out(y), in(x));
    arena.expect(y[0], x, [](auto v, std::int64_t /*index*/) { return v[0] + v[1]; });
    arena.expect(y[1], x, [](auto v, std::int64_t /*index*/) { return v[0] - v[1]; });
    EXPECT_TRUE(arena.matches()) << columns << " columns";
  }
}

}  // namespace
}  // namespace test
