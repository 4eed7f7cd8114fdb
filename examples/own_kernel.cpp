// A kernel written by hand from weft's pieces. CUDA and HIP both build it as it is. A wave takes a
// row of a strided bf16 tensor, stores its dropout as fp8, and finds its largest magnitude.
#include <cstdio>
#include <vector>
#include <weft/weft.hpp>

#include "support/native.hpp"

namespace {

constexpr int width = 1024;
constexpr int vector = 8;

// NOLINTBEGIN(readability-static-accessed-through-instance): HIP's threadIdx.x is one.
__global__ void drop_rows(weft::e4m3fn* dropped, float* largest, const weft::bf16* x,
                          weft::Offsets row_starts, weft::Philox generator) {
  const unsigned row = blockIdx.x;
  const weft::bf16* const from = x + row_starts(row);
  float most = 0;
  for (unsigned column = threadIdx.x * vector; column < width;
       column += weft::wave_size() * vector) {
    const std::uint64_t index = (std::uint64_t{row} * width) + column;
    auto values = weft::load_vector<float, vector, weft::Caching::streaming>(from + column);
    for (int i = 0; i < vector; ++i) {
      most = weft::maximum(most, weft::abs(values.lane[i]));
      values.lane[i] = weft::uniform_at(generator, index + i) < 0.5F ? 0 : 2 * values.lane[i];
    }
    weft::store_vector(dropped + index, values);
  }
  most = weft::wave_reduce(
      most, [](float a, float b) { return weft::maximum(a, b); }, weft::wave_size());
  if (threadIdx.x == 0) {
    largest[row] = most;
  }
}
// NOLINTEND(readability-static-accessed-through-instance)

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): an error may as well end this program.
int main() {
  using weft::DType, weft::Tensor, weft::Value;
  const weft::Device device = weft::Device::best();
  if (!device.is_gpu()) {
    std::puts("This example needs a GPU.");
    return 0;
  }
  const weft::Stream stream(device);
  const weft::Philox generator{7, 0};
  const Tensor memory(device, DType::bf16, {6, 5, width});
  const weft::Fusion fill([](Value like, Value rng) { return normal(like, rng); });
  fill(stream, weft::out(memory), weft::in(memory, weft::Philox{1, 0}));
  const weft::View x = memory.permute({1, 0, 2}).flip(0);

  const Tensor dropped(device, DType::e4m3fn, x.shape());
  const Tensor largest(device, DType::f32, {5, 6});
  drop_rows<<<largest.size(), device.target().wave_size, 0, native::handle(stream)>>>(
      dropped.data<weft::e4m3fn>(), largest.data<float>(), x.data<weft::bf16>(),
      weft::Offsets(x.select(2, 0)), generator);

  // A fusion says the same in two lines, and draws the same numbers.
  const weft::Fusion differences([](Value v, Value rng, Value found, Value most) {
    const Value wanted = cast(where(uniform(v, rng) < 0.5, 0, 2 * v), DType::e4m3fn);
    return sum(found != wanted, weft::all_axes) +
           sum(most != max(abs(v), weft::axes(2)), weft::all_axes);
  });
  const Tensor count(device, DType::i32, {});
  differences(stream, weft::out(count), weft::in(x, generator, dropped, largest));
  std::printf("%d elements differ from a fusion's.\n", count.to_vector<int>()[0]);
}
