// The wave, block and grid collectives, in kernels of the test's own.
#include <numeric>

#include "backends/gpu_runtime.hpp"
#include "tests/support/devices.hpp"

namespace test {
namespace {

using weft::Tensor;

class Collectives : public DeviceTest {};
WEFT_ON_DEVICES(Collectives, gpu_names(device_names()));

/// Six bytes, so that it does not fill its last word.
struct Tally {
  short sum;
  short least;
  short count;
};

struct Merge {
  WEFT_FN Tally operator()(Tally a, Tally b) const {
    return {static_cast<short>(a.sum + b.sum), a.least < b.least ? a.least : b.least,
            static_cast<short>(a.count + b.count)};
  }
};

struct Buffers {
  /// For each thread: the results of eight lanes, its wave, its block and the grid.
  Tally* results;
  Tally* partials;
  int wave_size;
  unsigned blocks;
};

WEFT_KERNEL(1024) first_kernel(const Buffers buffers) {
  using namespace weft::detail;
  const u32 thread = (block_index() * block_threads()) + thread_index();
  const Tally own{static_cast<short>(thread % 7), static_cast<short>(thread), 1};
  Tally* results = buffers.results + (std::size_t{4} * thread);
  results[0] = weft::wave_reduce(own, Merge{}, buffers.wave_size, 8);
  results[1] = weft::wave_reduce(own, Merge{}, buffers.wave_size);
  results[2] = weft::block_reduce(own, Merge{}, buffers.wave_size);
  weft::grid_reduce_start(own, Merge{}, buffers.wave_size, buffers.partials);
}

WEFT_KERNEL(1024) second_kernel(const Buffers buffers) {
  using namespace weft::detail;
  const std::size_t thread = (block_index() * block_threads()) + thread_index();
  buffers.results[(4 * thread) + 3] = weft::grid_reduce_finish(
      Tally{0, 32767, 0}, Merge{}, buffers.wave_size, buffers.partials, buffers.blocks);
}

template <void (*Kernel)(Buffers)>
const char* launcher(weft::detail::Grid grid, void* stream, void** parameters) {
  return weft::detail::launch_with_user_runtime(Kernel, grid, stream, parameters);
}

TEST_P(Collectives, EveryThreadGetsTheResultOfItsGroup) {
  const int wave_size = device().target().wave_size;
  constexpr int blocks = 3;
  for (const int threads : {wave_size, 128, 3 * wave_size, 1024}) {
    const Tensor results(device(), weft::DType::i16, {blocks * threads, 4, 3});
    const Tensor partials(device(), weft::DType::i16, {blocks, 3});
    Buffers buffers{results.data<Tally>(), partials.data<Tally>(), wave_size, blocks};
    void* parameters[] = {&buffers};
    const weft::detail::Grid grid{
        blocks, static_cast<unsigned>(threads),
        static_cast<unsigned>(weft::collective_shared_bytes<Tally>(threads, wave_size))};
    for (const auto launch : {launcher<first_kernel>, launcher<second_kernel>}) {
      weft::detail::GpuRuntime::of(device()).launch(device().index(), stream().native(),
                                                    {nullptr, launch}, grid, parameters);
    }

    std::vector<std::int16_t> expected;
    for (int thread = 0; thread < blocks * threads; ++thread) {
      for (const int group : {8, wave_size, threads, blocks * threads}) {
        const int first = thread / group * group;
        int sum = 0;
        for (int other = first; other < first + group; ++other) {
          sum += other % 7;
        }
        for (const int value : {sum, first, group}) {
          expected.push_back(static_cast<std::int16_t>(value));
        }
      }
    }
    EXPECT_TRUE(results.to_vector<std::int16_t>() == expected) << threads << " threads";
  }
}

}  // namespace
}  // namespace test
