// Maps that a GPU does in tiles, and the CPU in blocks. Most cases ask for tiny tiles, so that a
// small problem has many, and ragged ones.
#include <algorithm>
#include <array>
#include <numeric>

#include "tests/support/devices.hpp"
#include "tests/support/forms.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/random_layout.hpp"
#include "weft/device/math/philox.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::DType;
using weft::in;
using weft::out;
using weft::View;
using enum weft::DType;
using Arguments = std::span<const Number>;

class Tiles : public DeviceTest {
 protected:
  weft::Options with_tiles_of(int bytes, int threads = 64) const {
    weft::Tuning tuning = device().target().tuning;
    tuning.tile_bytes = bytes;
    tuning.tile_threads = threads;
    return {.tuning = tuning};
  }

  /// Returns whether it was tiled, which the CPU counts as.
  bool run(const Form& form, const weft::Outputs& outputs, const weft::Inputs& inputs,
           const weft::Options& options) const {
    form.run(stream(), outputs, inputs, options);
    const weft::Plan plan = form.plan(device().target(), outputs, inputs, options);
    return !device().is_gpu() || (plan.kernels() != 0 && map_plan(plan).tiles.has_value());
  }

  /// The largest tiles that a problem of these bytes is sure to get.
  weft::Options random_tiles(Random& random, std::int64_t bytes) const {
    const auto most = static_cast<int>(std::max<std::int64_t>(bytes / 32, 256));
    return with_tiles_of(most - static_cast<int>(random() % (((most - 256) / 2) + 1)),
                         random() % 4 == 0 ? 192 : 64);
  }
};

WEFT_ON_EACH_DEVICE(Tiles);

Dims random_shape(Random& random, std::int64_t elements) {
  Dims shape;
  for (auto inner = random() % 6; inner > 0 && elements > 8; --inner) {
    const int extent = std::array{2, 3, 4, 5, 7, 8, 16, 19, 32, 67}[random() % 10];
    shape.push_back(extent);
    elements /= extent;
  }
  shape.push_back(elements + 2);
  std::swap(shape[shape.size() - 1], shape[static_cast<int>(random() % shape.size())]);
  return shape;
}

std::int64_t count_of(const Dims& shape) {
  return View::placeholder(u8, shape).size();
}

TEST_P(Tiles, EachElementHasItsOwnPositionAndDraw) {
  const Form form =
      form_of("fusion", weft::Fusion([](weft::Value a, weft::Value b, weft::Value rng) {
                return std::pair{a + b + index_along(a, 1), random_bits(a, rng)};
              }));
  constexpr weft::Philox generator{7, 9};
  for (const bool is_stepped : {false, true}) {
    Arena arena(device());
    const View a = arena.small_values(f32, {{64, 96}});
    const View b = is_stepped ? arena.small_values(f32, {{64, 192}}).slice(1, 0, 192, 2)
                              : arena.small_values(f32, {{96, 64}}).permute({1, 0});
    const View sums = arena.allocate(f32, {{64, 96}});
    const View bits = arena.allocate(u32, {{64, 96}});
    EXPECT_TRUE(run(form, out(sums, bits), in(a, b, generator), with_tiles_of(2048)));
    arena.expect(sums, {a, b}, [](Arguments x, std::int64_t index) {
      return x[0] + x[1] + static_cast<Real>(index % 96);
    });
    arena.expect(bits, {}, [&](Arguments /*x*/, std::int64_t index) {
      return weft::detail::philox_block(generator.seed, generator.offset, index / 4)
          .lane[index % 4];
    });
    EXPECT_TRUE(arena.matches());
  }
}

TEST_P(Tiles, RandomLayoutsAndDtypes) {
  for (const Form& form : combine_forms()) {
    // Source text takes a compile for each mix of dtypes, but none for a layout.
    const std::vector<std::array<DType, 3>> mixes = {
        {bf16, bf16, bf16}, {f32, f16, bf16}, {u8, f64, i16}, {c64, boolean, e4m3fn}};
    Random random(6);
    int tiled = 0;
    constexpr int trials = 80;
    for (int trial = 0; trial < trials; ++trial) {
      const auto [output, first, second] = mixes[trial % mixes.size()];
      const Dims shape = random_shape(random, 5000);
      Arena arena(device());
      const View y = arena.allocate(output, random_layout(random, shape, output, false));
      const std::vector<View> x = {
          arena.small_values(first, random_layout(random, shape, first, true)),
          arena.small_values(second, random_layout(random, shape, second, true))};
      const int bytes = bytes_of(output) + bytes_of(first) + bytes_of(second);
      tiled += run(form, out(y), in(x), random_tiles(random, y.size() * bytes)) ? 1 : 0;
      arena.expect(y, x, combined);
      ASSERT_TRUE(arena.matches()) << form.name << ", trial " << trial;
    }
    EXPECT_GT(tiled, trials * 2 / 3) << form.name;
  }
}

TEST_P(Tiles, RandomLayoutsOfEachElementSize) {
  for (const DType dtype : {u8, bf16, i32, f64, c64, c128}) {
    for (const Form& form : {copy_lambda(dtype), copy_source()}) {
      Random random(7 + bytes_of(dtype));
      int tiled = 0;
      constexpr int trials = 16;
      for (int trial = 0; trial < trials; ++trial) {
        const Dims shape = random_shape(random, (12000 / bytes_of(dtype)) + 500);
        Arena arena(device());
        const View y = arena.allocate(dtype, random_layout(random, shape, dtype, false));
        const View x = arena.allocate(dtype, random_layout(random, shape, dtype, true));
        const std::int64_t bytes = 2 * count_of(shape) * bytes_of(dtype);
        tiled += run(form, out(y), in(x), random_tiles(random, bytes)) ? 1 : 0;
        arena.expect(y, arena.initial(x.broadcast_to(shape)));
        ASSERT_TRUE(arena.matches()) << dtype << " by " << form.name << ", trial " << trial;
      }
      EXPECT_GE(tiled, trials / 4) << dtype << " by " << form.name;
    }
  }
}

TEST_P(Tiles, ATransposeWithTheTargetsOwnTuning) {
  for (const Form& form : combine_forms()) {
    for (const auto& [rows, columns] : {std::pair(320, 384), std::pair(331, 379)}) {
      Arena arena(device());
      const View y = arena.allocate(f32, {{rows, columns}});
      const std::vector<View> x = {arena.small_values(f32, {{rows, columns}}),
                                   arena.small_values(f32, {{columns, rows}}).permute({1, 0})};
      EXPECT_TRUE(run(form, out(y), in(x), {}));
      arena.expect(y, x, combined);
      EXPECT_TRUE(arena.matches()) << form.name << ", " << rows << " rows";
    }
  }
}

// The next five have planes that are large enough for the CPU's panels.

TEST_P(Tiles, LargePlanesOfEachElementSize) {
  const std::vector<Layout> layouts = {{{259, 521}, Dims{1, 259}},
                                       {{130, 1024}, Dims{1, 256}},
                                       {{2, 1101, 17}, Dims{20000, 1, 1103}},
                                       {{131, 3, 129}, Dims{-1, 131, -400}},
                                       {{150, 133}, Dims{2, 301}}};
  for (const DType dtype : {u8, bf16, i32, f64, c128}) {
    for (const Layout& layout : layouts) {
      Arena arena(device());
      const View x = arena.allocate(dtype, layout);
      const View y = arena.allocate(dtype, {layout.shape});
      copy_source().run(stream(), out(y), in(x));
      arena.expect(y, arena.initial(x));
      EXPECT_TRUE(arena.matches()) << dtype << ", " << layout.shape[0];
    }
  }
}

TEST_P(Tiles, InterleavedChannelsBecomePlanes) {
  for (const DType dtype : {u8, bf16, f32}) {
    // Each pair is the channels that are taken, and those that a pixel has.
    for (const auto& [taken, channels] : {std::pair(2, 2), {3, 3}, {3, 4}, {4, 4}, {5, 5}}) {
      for (const int pixels : {67, 9001}) {
        Arena arena(device());
        const View x = arena.small_values(dtype, {{taken, pixels}, Dims{1, channels}});
        const View y = arena.allocate(bf16, {x.shape()});
        copy_lambda(f32).run(stream(), out(y), in(x));
        arena.expect(y, arena.initial(x));
        EXPECT_TRUE(arena.matches()) << dtype << ", " << taken << " of " << channels;
      }
    }
  }
}

TEST_P(Tiles, ALargeTransposedOutputInPlaceOrNot) {
  const Layout transposed{{301, 267}, Dims{1, 305}};
  for (const Form& form : butterfly_forms()) {
    for (const bool is_in_place : {false, true}) {
      Arena arena(device());
      const View a = arena.small_values(f32, {transposed.shape});
      const View b = arena.small_values(f32, transposed);
      const View sums = is_in_place ? a : arena.allocate(bf16, {transposed.shape});
      const View differences = is_in_place ? b : arena.allocate(f16, transposed);
      form.run(stream(), out(sums, differences), in(a, b));
      arena.expect(sums, {a, b}, [](Arguments x, std::int64_t /*index*/) { return x[0] + x[1]; });
      arena.expect(differences, {a, b},
                   [](Arguments x, std::int64_t /*index*/) { return x[0] - x[1]; });
      EXPECT_TRUE(arena.matches()) << form.name << ", in place: " << is_in_place;
    }
  }
}

TEST_P(Tiles, ALargeTransposeKeepsItsIndexAndItsScalars) {
  Arena arena(device());
  const View x = arena.small_values(f32, {{2, 277, 263}}).permute({0, 2, 1});
  const View indexed = arena.allocate(f64, {x.shape()});
  const View shifted = arena.allocate(f32, {x.shape()});
  indexed_lambda().run(stream(), out(indexed), in(x));
  combine_forms()[0].run(stream(), out(shifted), in(x, 3));
  arena.expect(indexed, {x}, [](Arguments v, std::int64_t index) {
    return static_cast<Real>(index) + (v[0] / 2.L);
  });
  arena.expect(shifted, {x}, [](Arguments v, std::int64_t /*index*/) { return v[0] + 24.L; });
  EXPECT_TRUE(arena.matches());
}

TEST_P(Tiles, ATransposeThatIsWrittenAroundTheCache) {
  constexpr std::int64_t rows = 2903;
  constexpr std::int64_t columns = 2909;
  std::vector<std::int32_t> values(rows * columns);
  std::iota(values.begin(), values.end(), 0);
  const weft::Tensor x = weft::Tensor::from(device(), values, {columns, rows});
  const weft::Tensor y(device(), i32, {rows, columns});
  copy_lambda(i32).run(stream(), out(y), in(x.permute({1, 0})));
  for (std::int64_t i = 0; i < rows * columns; ++i) {
    values[i] = static_cast<std::int32_t>((i % columns * rows) + (i / columns));
  }
  EXPECT_TRUE(y.to_vector<std::int32_t>() == values);
}

TEST_P(Tiles, TheIndexIsRowMajorAndScalarsAreTaken) {
  Random random(8);
  int tiled = 0;
  for (int trial = 0; trial < 30; ++trial) {
    const Dims shape = random_shape(random, 3000);
    Arena arena(device());
    const View y = arena.allocate(f64, random_layout(random, shape, f64, false));
    const View x = arena.small_values(f32, random_layout(random, shape, f32, true));
    tiled += run(indexed_lambda(), out(y), in(x), with_tiles_of(700)) ? 1 : 0;
    arena.expect(y, {x}, [](Arguments v, std::int64_t index) {
      return static_cast<Real>(index) + (v[0] / 2.L);
    });
    ASSERT_TRUE(arena.matches()) << "trial " << trial;
  }
  EXPECT_GT(tiled, 10);

  for (const Form& form : combine_forms()) {
    Arena arena(device());
    const View y = arena.allocate(f32, {{50, 70}});
    const View x = arena.small_values(f32, {{70, 50}}).permute({1, 0});
    EXPECT_TRUE(run(form, out(y), in(x, 3), with_tiles_of(800)));
    arena.expect(y, {x}, [](Arguments v, std::int64_t /*index*/) { return v[0] + 24.L; });
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST_P(Tiles, AnOutputLaidOutLikeAnInputOrInPlace) {
  for (const Form& form : combine_forms()) {
    Random random(12);
    for (int trial = 0; trial < 24; ++trial) {
      const Dims shape = random_shape(random, 4000);
      const Layout layout = random_layout(random, shape, bf16, false);
      Arena arena(device());
      const std::vector<View> x = {
          arena.small_values(bf16, layout),
          arena.small_values(bf16, random_layout(random, shape, bf16, true))};
      const View y = trial % 2 == 0 ? x[0] : arena.allocate(bf16, layout);
      run(form, out(y), in(x), random_tiles(random, 6 * y.size()));
      arena.expect(y, x, combined);
      ASSERT_TRUE(arena.matches()) << form.name << ", trial " << trial;
    }
  }
}

bool keeps_sectors_whole(const weft::Target& target, const weft::Outputs& outputs,
                         const weft::Inputs& inputs, const weft::Options& options) {
  const auto problem = weft::detail::make_problem({"f", outputs, inputs, false, nullptr});
  const auto tiles = plan_source_map(problem, {"f", target, options}).tiles;
  return tiles && std::ranges::any_of(tiles->stagings, [](const weft::detail::Staging& staging) {
           return staging.low_bits == weft::detail::sector_bytes - 1;
         });
}

/// In shared memory it may take that input's place, but only if they are aligned alike. How alike
/// depends on the padding, which tiny tiles never have.
TEST_P(Tiles, AnOutputLaidOutLikeAnInputButAlignedOtherwise) {
  constexpr std::array shifts = {0, 2, 16, 32};
  constexpr std::array budgets = {5200, 5700, 6200, 6700};
  std::size_t padded = 0;
  for (const int shift : shifts) {
    for (const int budget : budgets) {
      const weft::Options options = with_tiles_of(budget);
      for (const Form& form : combine_forms()) {
        Arena arena(device());
        const View y = arena.allocate(bf16, {{184, 200}, std::nullopt, 16 + shift});
        const std::vector<View> x = {arena.small_values(bf16, {{200, 184}}).permute({1, 0}),
                                     arena.small_values(bf16, {{184, 200}, std::nullopt, 16})};
        EXPECT_TRUE(run(form, out(y), in(x), options));
        arena.expect(y, x, combined);
        ASSERT_TRUE(arena.matches()) << form.name << ", shift " << shift << ", budget " << budget;
        padded += keeps_sectors_whole(device().target(), out(y), in(x), options) ? 1 : 0;
      }
    }
  }
  if (device().is_gpu()) {
    EXPECT_GT(padded, 0);
    EXPECT_LT(padded, shifts.size() * budgets.size() * combine_forms().size());
  }
}

/// Two of each `period` elements, in either order, in place or not.
TEST_P(Tiles, InterleavedOperandsLeaveTheElementsBetweenThemAlone) {
  for (const Form& form : butterfly_forms()) {
    for (int trial = 0; trial < 24; ++trial) {
      const int period = 2 + (trial % 3);
      const Layout layout{
          {7, 301, period}, Dims{(301 * period) + (trial % 5), period, 1}, trial % 4 * 2};
      Arena arena(device());
      View from = arena.small_values(bf16, layout);
      const View to = trial % 2 == 0 ? from : arena.allocate(bf16, layout);
      from = trial % 4 == 3 ? from.flip(1) : from;
      const int other = trial < 12 ? 1 : period - 1;
      const std::vector<View> x = {from.select(2, 0), from.select(2, other)};
      EXPECT_TRUE(run(form, out(to.select(2, other), to.select(2, 0)), in(x), with_tiles_of(512)));
      arena.expect(to.select(2, other), x,
                   [](Arguments v, std::int64_t /*index*/) { return v[0] + v[1]; });
      arena.expect(to.select(2, 0), x,
                   [](Arguments v, std::int64_t /*index*/) { return v[0] - v[1]; });
      ASSERT_TRUE(arena.matches()) << form.name << ", trial " << trial;
    }
  }
}

TEST_P(Tiles, ShiftedAndReversedViewsOfOneBuffer) {
  for (const Form& form : add_bytes_forms()) {
    for (const int shift : {0, 1, 2, 17, 64, 65, 131}) {
      Arena arena(device());
      const View u = arena.small_values(u8, {{40, 300}, std::nullopt, 3}).flip(1);
      const std::vector<View> x = {u.slice(1, shift, shift + 150), u.slice(1, 0, 150)};
      const View y = arena.allocate(u8, {{40, 150}});
      EXPECT_TRUE(run(form, out(y), in(x), with_tiles_of(550)));
      arena.expect(y, x, [](Arguments v, std::int64_t /*index*/) { return v[0] + v[1]; });
      ASSERT_TRUE(arena.matches()) << form.name << ", shift " << shift;
    }
  }
}

TEST_P(Tiles, WindowsThatOverlapAndElementsFarApart) {
  for (const Form& form : combine_forms()) {
    Arena arena(device());
    const View y = arena.allocate(f32, {{900, 3}});
    const View signal = arena.small_values(f32, {{902}});
    const View windows(signal.data(), f32, {900, 3}, {1, 1});
    const View sparse = arena.small_values(f32, {{900, 3}, Dims{40, 11}});
    EXPECT_TRUE(run(form, out(y), in(windows, sparse), with_tiles_of(1000)));
    arena.expect(y, {windows, sparse}, combined);
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

}  // namespace
}  // namespace test
