// Many threads, many calls and too little memory. The `threads` preset runs it under
// ThreadSanitizer.
#include <malloc.h>

#include <fstream>
#include <latch>
#include <numeric>
#include <thread>

#include "backends/host/scratch_folder.hpp"
#include "tests/support/devices.hpp"

namespace test {
namespace {

using weft::in;
using weft::out;
using weft::Tensor;
using weft::Value;
using Integers = std::vector<std::int64_t>;

WEFT_DEVICE_SUITE(Stress);

Integers counting_from(std::int64_t first, int count) {
  Integers values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

class ColdCache {
 public:
  ColdCache() { weft::set_cache_settings({scratch_.path("cache"), 1 << 30, "", true}); }
  ColdCache(const ColdCache&) = delete;
  ColdCache& operator=(const ColdCache&) = delete;
  ~ColdCache() { weft::set_cache_settings(usual_); }

 private:
  weft::CacheSettings usual_ = weft::cache_settings();
  weft::detail::host::ScratchFolder scratch_;
};

TEST_P(Stress, SixteenThreadsOnTheirOwnStreamsStartWithAColdCache) {
  constexpr int thread_count = 16;
  const ColdCache cold;
  const weft::JitReduce sum("sum");
  const weft::Fusion shift(
      [](const Value& x) { return x - min(x, weft::axes(-1), weft::keep_dims) + 77; });
  const std::int64_t compiles_before = weft::cache_counters().compiles;
  std::latch start(thread_count);

  const auto work = [&](int thread) {
    const weft::Stream own(device());
    // Half of the threads have each source, and each thread has its own function of it.
    const int factor = 771 + (thread % 2);
    const weft::JitMap scale(
        "f", "template <class T> T f(T x) { return x * " + std::to_string(factor) + "; }");
    start.arrive_and_wait();
    for (int round = 0; round < 12; ++round) {
      const int count = round % 4 == 3 ? 200'000 + thread : 64 + ((thread + round) % 8);
      const Tensor x = Tensor::from(device(), counting_from(thread, count));
      const Tensor total(device(), weft::DType::i64, {});
      const std::array halves = {x.slice(0, 0, 32), x.slice(0, 32, count)};
      shift(own, out(x), in(x));
      scale(own, out(weft::each(halves)), in(weft::each(halves)));
      sum.prepare(device(), out(total), in(x), weft::all_axes)(own);
      own.wait();
      const Integers shifted = counting_from(77, count);
      ASSERT_EQ(total.to_vector<std::int64_t>()[0],
                factor * std::reduce(shifted.begin(), shifted.end()))
          << "thread " << thread << ", round " << round;
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int thread = 0; thread < thread_count; ++thread) {
    threads.emplace_back(work, thread);
  }
  threads.clear();
  EXPECT_GE(weft::cache_counters().compiles - compiles_before, 3);
}

TEST_P(Stress, TheHeapOfAMillionCallsIsGivenBack) {
  const weft::JitMap increment("f", "template <class T> T f(T x) { return x + 1; }");
  const weft::JitReduce sum("sum");
  const weft::Fusion add([](const Value& x, const Value& step) { return x + step; });
  const Tensor x = Tensor::from(device(), Integers(4096, 0));
  const Tensor total(device(), weft::DType::i64, {});
  const weft::Launch prepared = increment.prepare(device(), out(x), in(x));
  const auto heap_after = [&](int calls) {
    for (int call = 0; call < calls; call += 4) {
      increment(stream(), out(x), in(x));
      prepared(stream());
      add(stream(), out(x), in(x, 1));
      // More lengths than any table of recent layouts holds.
      sum(stream(), out(total), in(x.slice(0, 0, 2048 + (call / 4 % 1000))), weft::all_axes);
    }
    stream().wait();
    const auto heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
  };
  const std::size_t warm = heap_after(20'000);
  // One leaked allocation in every 100 calls would be past this.
  EXPECT_LT(heap_after(1'000'000), warm + 300'000);
  EXPECT_EQ(x.to_vector<std::int64_t>(), Integers(4096, std::int64_t{1'020'000} / 4 * 3));
}

TEST_P(Stress, TheKernelsOfDroppedFunctionsAreGivenBack) {
  const Tensor x = Tensor::from(device(), Integers{0});
  const auto mappings_after = [&](int first, int end) {
    for (int step = first; step < end; ++step) {
      // Nothing waits, so a GPU may still be running a kernel when it is dropped.
      weft::JitMap("f", "long f(long x) { return x + " + std::to_string(step) + "; }")(
          stream(), out(x), in(x));
    }
    std::ifstream maps("/proc/self/maps");
    return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
  };
  const auto warm = mappings_after(0, 40);
  // A CPU kernel that stayed would keep five.
  EXPECT_LT(mappings_after(40, 60), warm + 20);
  EXPECT_EQ(x.to_vector<std::int64_t>()[0], 59 * 60 / 2);
}

TEST_P(Stress, AfterMemoryRunsOutTheNextCallWorks) {
  // The two rows are joined in a temporary, since they are then reshaped.
  const weft::Fusion fusion([](const Value& x) {
    return sum(reshape(weft::concatenate({x, x}, 1), {-1}), weft::all_axes);
  });
  const Tensor one = Tensor::from(device(), Integers{1});
  const Tensor total = Tensor::from(device(), Integers{-5}, {});
  const auto sum_ones = [&](std::int64_t side) {
    fusion(stream(), out(total), in(one.broadcast_to({side, side})));
  };
  for (const std::int64_t side : {100, 300}) {
    const Integers before = total.to_vector<std::int64_t>();
    // Linux may promise the CPU these 4 TiB.
    if (device().is_gpu()) {
      EXPECT_TRUE(throws<weft::BackendError>([&] { sum_ones(1 << 19); }, {"out of memory"}));
    }
    EXPECT_TRUE(throws<weft::BackendError>([&] { Tensor(device(), weft::DType::u8, {1LL << 50}); },
                                           {"out of memory"}));
    EXPECT_EQ(total.to_vector<std::int64_t>(), before);
    sum_ones(side);
    EXPECT_EQ(total.to_vector<std::int64_t>()[0], 2 * side * side);
  }
}

}  // namespace
}  // namespace test
