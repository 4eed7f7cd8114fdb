// Prepared calls, and calls from several threads.
#include <thread>

#include "tests/support/devices.hpp"
#include "tests/support/forms.hpp"
#include "tests/support/random_layout.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::in;
using weft::Launch;
using weft::out;
using weft::View;
using enum weft::DType;
using Arguments = std::span<const Number>;

WEFT_DEVICE_SUITE(Launches);

std::int64_t kernels_asked_for() {
  const weft::CacheCounters counters = weft::cache_counters();
  return counters.compiles + counters.memory_hits + counters.disk_hits;
}

TEST_P(Launches, WriteNothingUntilLaunchedAndOutliveTheirFunction) {
  for (int which = 0; which < 2; ++which) {
    Arena arena(device());
    const View y = arena.allocate(f32, {{9, 40}});
    const std::vector<View> x = {arena.small_values(f32, {{9, 40}}),
                                 arena.small_values(bf16, {{40}})};
    const Launch launch = combine_forms()[which].prepare(device(), out(y), in(x), {});
    EXPECT_TRUE(arena.matches());
    launch(stream());
    arena.expect(y, x, combined);
    EXPECT_TRUE(arena.matches()) << "form " << which;
  }
}

TEST_P(Launches, TakeNewPointersAndExtentsWithNoCompile) {
  for (const Form& form : combine_forms()) {
    Arena first(device());
    const Launch launch =
        form.prepare(device(), out(first.allocate(f32, {{8, 64}})),
                     in(first.small_values(f32, {{8, 64}}), first.small_values(f32, {{64}})), {});
    const std::int64_t asked = kernels_asked_for();
    for (const Dims& shape : {Dims{3, 128}, Dims{1, 64}, Dims{1, 13}, Dims{700, 4}, Dims{2, 3, 8},
                              Dims{1, 1}, Dims{0, 64}}) {
      Arena arena(device());
      const View y = arena.allocate(f32, {shape});
      const std::vector<View> x = {arena.small_values(f32, {shape}),
                                   arena.small_values(f32, {{shape[shape.size() - 1]}})};
      EXPECT_TRUE(launch.accepts(out(y), in(x)));
      EXPECT_TRUE(arena.matches());
      launch(stream(), out(y), in(x));
      arena.expect(y, x, combined);
      EXPECT_TRUE(arena.matches()) << form.name << ", " << shape[0] << " rows";
    }
    EXPECT_EQ(kernels_asked_for(), asked);
    EXPECT_TRUE(first.matches());
  }
}

TEST_P(Launches, TakeNewScalarsAndKeepTheirOwn) {
  for (const Form& form : add_bytes_forms()) {
    Arena arena(device());
    const View x = arena.small_values(u8, {{50}});
    const View own = arena.allocate(u8, {{50}});
    const View other = arena.allocate(u8, {{50}});
    const Launch launch = form.prepare(device(), out(own), in(x, 1), {});
    EXPECT_TRUE(refuses([&] { launch(stream(), out(other), in(x, 300)); }, {"300", "u8"}));
    launch(stream(), out(other), in(x, 30));
    launch(stream());
    arena.expect(own, {x}, [](Arguments v, std::int64_t /*index*/) { return v[0] + 1.L; });
    arena.expect(other, {x}, [](Arguments v, std::int64_t /*index*/) { return v[0] + 30.L; });
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST_P(Launches, CheckNewPointersOfTheSameLayout) {
  for (const Form& form : combine_forms()) {
    Arena arena(device());
    const auto reversed = [&] { return arena.small_values(f32, {{64}, Dims{-1}}); };
    const View x = reversed();
    const Launch launch = form.prepare(device(), out(x), in(x, 1.F), {});

    const View both = arena.small_values(f32, {{96}, Dims{-1}});
    EXPECT_TRUE(refuses(
        [&] { launch(stream(), out(both.slice(0, 0, 64)), in(both.slice(0, 32, 96), 1.F)); },
        {"overlaps"}));
    const View constant(x.data<const float>(), {64}, {-1});
    EXPECT_TRUE(refuses([&] { launch(stream(), out(constant), in(x, 1.F)); }, {"read-only"}));

    const View y = reversed();
    const View z = reversed();
    launch(stream(), out(y), in(x, 3.F));
    launch(stream(), out(z), in(z, 2.F));
    arena.expect(y, {x}, [](Arguments v, std::int64_t /*index*/) { return v[0] + 24.L; });
    arena.expect(z, {z}, [](Arguments v, std::int64_t /*index*/) { return v[0] + 16.L; });
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

/// Whatever kernel the first layout gave: rows, peeled rows, strided operands or tiles.
TEST_P(Launches, EitherRefuseALayoutOrGetItRight) {
  weft::Tuning tuning = device().target().tuning;
  tuning.tile_bytes = 256;
  const auto pick_shape = [](Random& random) {
    return Dims{1 + (random() % 3), std::array{1, 2, 9}[random() % 3],
                std::array{1, 5, 64, 129}[random() % 4]};
  };
  Random random(9);
  int accepted = 0;
  for (int prepared = 0; prepared < 12; ++prepared) {
    std::optional<Launch> launch;
    for (int trial = 0; trial < 60; ++trial) {
      const Dims shape = pick_shape(random);
      Arena arena(device());
      const View y = arena.allocate(c64, random_layout(random, shape, c64, false));
      const View x = arena.allocate(c64, random_layout(random, shape, c64, true));
      if (!launch) {
        launch = copy_source().prepare(device(), out(y), in(x), {.tuning = tuning});
      }
      if (launch->accepts(out(y), in(x))) {
        ++accepted;
        (*launch)(stream(), out(y), in(x));
        arena.expect(y, arena.initial(x.broadcast_to(shape)));
      } else {
        ASSERT_NE(trial, 0);
        EXPECT_TRUE(refuses([&] { (*launch)(stream(), out(y), in(x)); }, {"prepared"}));
      }
      ASSERT_TRUE(arena.matches()) << "launch " << prepared << ", trial " << trial;
    }
  }
  EXPECT_GT(accepted, 100);
}

TEST_P(Launches, SayWhyTheyCannotServeAndWriteNothing) {
  Arena arena(device());
  const View y = arena.allocate(f32, {{64}});
  const View x = arena.small_values(f32, {{200}});
  const View dense = x.slice(0, 0, 64);
  const Launch launch = combine_forms()[1].prepare(device(), out(y), in(dense, dense), {});
  const auto with = [&](const weft::Inputs& inputs) {
    EXPECT_FALSE(launch.accepts(out(y), inputs));
    return [&, inputs] { launch(stream(), out(y), inputs); };
  };
  EXPECT_TRUE(refuses(with(in(dense)), {"combine", "2 inputs"}));
  EXPECT_TRUE(refuses(with(in(dense, 1.F)), {"input 1", "a scalar", "a tensor"}));
  EXPECT_TRUE(refuses(with(in(arena.small_values(f16, {{64}}), dense)), {"input 0", "f16", "f32"}));
  EXPECT_TRUE(refuses(with(in(dense, x)), {"input 1", "[200]"}));
  EXPECT_TRUE(refuses(with(in(dense, y.flip(0))), {"overlaps"}));
  if (device().is_gpu()) {
    EXPECT_TRUE(refuses(with(in(dense, x.slice(0, 1, 65))), {"input 1", "aligned"}));
    EXPECT_TRUE(refuses(with(in(x.slice(0, 0, 128, 2), dense)), {"input 0", "contiguous"}));
    EXPECT_TRUE(refuses([&] { launch(weft::Stream(weft::Device::host())); }, {"the CPU"}));
  }
  EXPECT_TRUE(arena.matches());
}

TEST_P(Launches, AThousandSizesOfOneMapNeedAtMostThreeKernels) {
  const weft::JitMap twice("twice", "template <class T> T twice(T x) { return x + x + 0; }");
  const weft::Tensor x = weft::Tensor::from(device(), std::vector<float>(5000, 1));
  const weft::Tensor y = weft::Tensor::from(device(), std::vector<float>(5000, 0));
  const std::int64_t before = weft::cache_counters().compiles + weft::cache_counters().disk_hits;
  Random random(10);
  std::int64_t longest = 0;
  for (int call = 0; call < 1000; ++call) {
    const auto size = static_cast<std::int64_t>(random() % (2 << (call % 12)));
    twice(stream(), out(y.slice(0, 0, size)), in(x.slice(0, 0, size)));
    longest = std::max(longest, size);
  }
  EXPECT_LE(weft::cache_counters().compiles + weft::cache_counters().disk_hits - before, 3);
  std::vector<float> expected(5000, 0);
  std::fill_n(expected.begin(), longest, 2);
  EXPECT_EQ(y.to_vector<float>(), expected);
}

TEST_P(Launches, NewThreadsShareAFunctionAndALaunchOnTheirOwnStreams) {
  constexpr int thread_count = 4;
  for (const Form& form : combine_forms()) {
    Arena arena(device());
    const View y = arena.allocate(f32, {{2 * thread_count, 100}});
    const std::vector<View> x = {arena.small_values(f32, {{100}}),
                                 arena.small_values(f32, {{100}})};
    const Launch launch = form.prepare(device(), out(y.select(0, 0)), in(x), {});
    std::vector<std::jthread> threads;
    threads.reserve(thread_count);
    for (int i = 0; i < thread_count; ++i) {
      threads.emplace_back([&, i] {
        const weft::Stream own(device());
        for (int repeat = 0; repeat < 20; ++repeat) {
          form.run(own, out(y.select(0, i)), in(x));
          launch(own, out(y.select(0, thread_count + i)), in(x));
        }
        own.wait();
      });
    }
    threads.clear();
    arena.expect(y, x, combined);
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

/// Each step reads what the last one wrote far away, so a kernel that started early would show.
TEST_P(Launches, DependentLaunchesKeepTheStreamsOrder) {
  const bool is_real_gpu = GetParam().starts_with("gpu");
  const int side = is_real_gpu ? 2048 : 40;
  for (const Form& form : increment_forms()) {
    const auto zeros = std::vector<std::uint8_t>(static_cast<std::size_t>(side) * side, 0);
    const weft::Tensor a = weft::Tensor::from(device(), zeros, {side, side});
    const weft::Tensor b = weft::Tensor::from(device(), zeros, {side, side});
    const weft::Options dependent{.dependent_launch = true};
    const Launch across = form.prepare(device(), out(b), in(a.permute({1, 0}).flip(0)), dependent);
    for (int step = 0; step < 50; ++step) {
      across(stream());
      form.run(stream(), out(a), in(b.flip(0)), dependent);
    }
    EXPECT_TRUE(a.to_vector<std::uint8_t>() == std::vector<std::uint8_t>(zeros.size(), 100))
        << form.name;
  }
}

}  // namespace
}  // namespace test
