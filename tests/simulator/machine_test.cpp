// The simulator catches the faults that it is there for. Each kernel is run with and without one.
#include <array>
#include <numeric>

#include "tests/simulator/gpu.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/forms.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/random_layout.hpp"

namespace test::simulator {
namespace {

using weft::detail::block_barrier;
using weft::detail::block_threads;
using weft::detail::load_global;
using weft::detail::load_shared;
using weft::detail::shared_memory;
using weft::detail::shuffle;
using weft::detail::store_shared;
using weft::detail::thread_index;
using weft::detail::u32;
using weft::detail::u64;

constexpr weft::detail::Grid one_block{.blocks = 1, .threads = 128, .shared_bytes = 512};

testing::AssertionResult faults(const std::function<void()>& kernel, std::string_view fault) {
  return throws<weft::BackendError>([&] { Machine{64}.run(one_block, kernel); }, {fault});
}

/// What thread 0 gets for the sum of ones over its wave, in a kernel that assumes `assumed` lanes.
u32 lanes_counted(int wave_size, u32 assumed) {
  u32 counted = 0;
  Machine{wave_size}.run(one_block, [&] {
    u32 total = 1;
    for (u32 distance = assumed / 2; distance != 0; distance /= 2) {
      total += shuffle(total, thread_index() ^ distance);
    }
    counted = thread_index() == 0 ? total : counted;
  });
  return counted;
}

TEST(Simulator, ShowsAHardCodedWaveSize) {
  EXPECT_EQ(lanes_counted(32, 32), 32U);
  EXPECT_EQ(lanes_counted(64, 64), 64U);
  EXPECT_NE(lanes_counted(64, 32), 64U);

  const auto first_wave_shuffles = [] {
    if (thread_index() < 32) {
      shuffle(1, 0);
    }
  };
  Machine{32}.run(one_block, first_wave_shuffles);
  EXPECT_TRUE(faults(first_wave_shuffles, "only part of a wave"));
}

/// Each thread passes its index to the next, twice over.
void pass_on(bool barrier_after_write, bool barrier_after_read) {
  u32 value = thread_index();
  for (int round = 0; round < 2; ++round) {
    store_shared<4>(shared_memory() + ((thread_index() + 1) % block_threads() * 4), &value);
    if (barrier_after_write) {
      block_barrier();
    }
    load_shared<4>(shared_memory() + (thread_index() * 4), &value);
    if (barrier_after_read) {
      block_barrier();
    }
  }
  if (barrier_after_write && barrier_after_read) {
    EXPECT_EQ((value + 2) % block_threads(), thread_index());
  }
}

/// Two blocks swap their indices, twice over.
void swap_in_cluster(bool waits_for_start, u32 second_inbox, u32 awaited_bytes) {
  Machine machine{64};
  machine.cluster_blocks = 2;
  machine.run({.blocks = 2, .threads = 64, .shared_bytes = 512, .cluster_blocks = 2}, [&] {
    u32 value = weft::detail::block_index();
    if (waits_for_start) {
      weft::detail::await_mailboxes();
    }
    for (const u32 inbox : {0U, second_inbox}) {
      const u32 own = shared_memory() + inbox + (4 * thread_index());
      block_barrier();
      weft::detail::send_word(1 - weft::detail::block_index(), 0, own, value);
      weft::detail::await_delivery(0, awaited_bytes, 0);
      load_shared<4>(own, &value);
    }
    EXPECT_TRUE(!waits_for_start || second_inbox == 0 || value == weft::detail::block_index());
  });
}

TEST(Simulator, CatchesAClustersFaults) {
  swap_in_cluster(true, 256, 256);
  using weft::BackendError;
  EXPECT_TRUE(throws<BackendError>([] { swap_in_cluster(false, 256, 256); }, {"not have started"}));
  EXPECT_TRUE(throws<BackendError>([] { swap_in_cluster(true, 0, 256); }, {"its last delivery"}));
  EXPECT_TRUE(throws<BackendError>([] { swap_in_cluster(true, 256, 260); }, {"other bytes"}));
}

TEST(Simulator, CatchesAMissingBarrier) {
  Machine{64}.run(one_block, [] { pass_on(true, true); });
  EXPECT_TRUE(faults([] { pass_on(false, true); }, "barrier"));
  EXPECT_TRUE(faults([] { pass_on(true, false); }, "no barrier between"));
  const auto some_wait = [] {
    if (thread_index() != 77) {
      block_barrier();
    }
  };
  EXPECT_TRUE(faults(some_wait, "only part of the block"));
}

TEST(Simulator, CatchesAMisalignedVectorAndAStrayAccess) {
  alignas(16) std::array<u32, 12> memory{};
  std::iota(memory.begin(), memory.end(), 0);
  const auto start = reinterpret_cast<u64>(memory.data());
  std::array<u32, 4> words{};
  Machine fenced{64};
  fenced.spans = {{start, start + 32}};
  fenced.run(one_block, [&] { load_global<16>(start + 16, words.data()); });
  EXPECT_EQ(words, (std::array<u32, 4>{4, 5, 6, 7}));

  EXPECT_TRUE(faults([&] { load_global<16>(start + 8, words.data()); }, "misaligned"));
  EXPECT_TRUE(faults([&] { store_shared<8>(shared_memory() + 4, words.data()); }, "misaligned"));
  EXPECT_TRUE(faults([&] { store_shared<4>(shared_memory() + 512, words.data()); }, "outside"));
  EXPECT_TRUE(throws<weft::BackendError>(
      [&] { fenced.run(one_block, [&] { load_global<4>(start + 32, words.data()); }); },
      {"in no operand"}));
}

using Counts = std::map<int, std::int64_t>;

TEST(Simulator, AddingBytesMovesSixteenAnAccess) {
  constexpr int count = 16 * 1000;
  for (const char* architecture : {"gfx942", "gfx1100", "sm_90"}) {
    const weft::Device device = gpu(architecture);
    const auto a = weft::Tensor::from(device, std::vector<std::uint8_t>(count, 200));
    const auto b = weft::Tensor::from(device, std::vector<std::uint8_t>(count, 100));
    for (const Form& form : add_bytes_forms()) {
      const weft::Tensor sum(device, weft::DType::u8, {count});
      const Traffic& traffic = machine_of(device).traffic = {};
      form.run(weft::Stream(device), weft::out(sum), weft::in(a, b));
      EXPECT_EQ(traffic.loads, (Counts{{16, 2000}})) << architecture << " by " << form.name;
      EXPECT_EQ(traffic.stores, (Counts{{16, 1000}})) << architecture << " by " << form.name;
      EXPECT_EQ(sum.to_vector<std::uint8_t>(), std::vector<std::uint8_t>(count, 44));
    }
  }
}

/// Were an element stored twice, another would be left, or there would be too many bytes.
TEST(Simulator, EveryPlanStoresEachElementExactlyOnce) {
  constexpr weft::DType f32 = weft::DType::f32;
  const Form form = combine_forms()[0];
  for (const char* architecture : {"gfx942", "sm_90"}) {
    const weft::Device device = gpu(architecture);
    weft::Tuning tuning = device.target().tuning;
    tuning.tile_bytes = 512;
    Random random(11);
    int tiled = 0;
    constexpr int trials = 30;
    for (int trial = 0; trial < trials; ++trial) {
      const weft::Dims shape = {1 + (random() % 9), 1 + (random() % 20), 1 + (random() % 70)};
      Arena arena(device);
      const weft::View y = arena.allocate(f32, random_layout(random, shape, f32, false));
      const std::vector x = {arena.small_values(f32, random_layout(random, shape, f32, true)),
                             arena.small_values(f32, random_layout(random, shape, f32, true))};
      const Traffic& traffic = machine_of(device).traffic = {};
      form.run(weft::Stream(device), weft::out(y), weft::in(x), {.tuning = tuning});
      std::int64_t bytes = 0;
      for (const auto& [width, count] : traffic.stores) {
        bytes += width * count;
      }
      ASSERT_EQ(bytes, 4 * y.size()) << architecture << ", trial " << trial;
      arena.expect(y, x, combined);
      ASSERT_TRUE(arena.matches()) << architecture << ", trial " << trial;
      const weft::Plan plan =
          form.plan(device.target(), weft::out(y), weft::in(x), {.tuning = tuning});
      tiled += plan.kernels() != 0 && map_plan(plan).tiles ? 1 : 0;
    }
    EXPECT_GT(tiled, 0);
    EXPECT_LT(tiled, trials);
  }
}

TEST(Simulator, ARowKernelKeepsToTheClustersThatTheDeviceCanHave) {
  constexpr int width = 20'000;
  const weft::Device device = gpu("sm_90");
  const weft::Fusion centred(
      [](const weft::Value& x) { return x - sum(x, weft::axes(0), weft::keep_dims); });
  const weft::Tensor x = weft::Tensor::from(device, std::vector<float>(width, 1));
  const weft::Tensor y(device, weft::DType::f32, {width});
  ASSERT_EQ(row_plan(centred.plan(device.target(), out(y), in(x))).choices().cluster_blocks, 4);

  const u32 usual = std::exchange(machine_of(device).cluster_blocks, 3);
  EXPECT_NO_THROW(centred(weft::Stream(device), out(y), in(x)));
  EXPECT_NO_THROW(centred.prepare(device, out(x), in(x))(weft::Stream(device), out(x), in(x)));
  machine_of(device).cluster_blocks = usual;
  EXPECT_EQ(y.to_vector<float>(), std::vector<float>(width, 1 - width));
  EXPECT_EQ(x.to_vector<float>(), y.to_vector<float>());
}

TEST(Simulator, RowsThatAreMaskedOrOutOfRangeAreNotLoaded) {
  constexpr int width = 16 * 100;
  const weft::JitMap copy("f", "template <class T> T f(T x) { return x; }");
  for (const char* architecture : {"gfx942", "sm_90"}) {
    const weft::Device device = gpu(architecture);
    const weft::Tensor x =
        weft::Tensor::from(device, std::vector<std::uint8_t>(4 * std::size_t{width}), {4, width});
    const weft::Tensor y(device, weft::DType::u8, {4, width});
    const weft::Tensor count = weft::Tensor::from(device, std::vector<int>{1}, {});
    const weft::Tensor slots = weft::Tensor::from(device, std::vector<int>{-1, 2, 4, -1});
    for (const weft::Operand& output : {masked_rows(y, 0, count), indexed(y, 0, slots)}) {
      Traffic& traffic = machine_of(device).traffic = {};
      copy(weft::Stream(device), weft::out(output), weft::in(x));
      EXPECT_EQ(traffic.loads[16], 100) << architecture;
      EXPECT_EQ(traffic.stores, (Counts{{16, 100}})) << architecture;
    }
  }
}

}  // namespace
}  // namespace test::simulator
