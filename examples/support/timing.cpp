#include "timing.hpp"

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <vector>

#include "data.hpp"
#include "gpu.hpp"

namespace examples {
namespace {

/// The copy reads random data, because untouched or constant memory can be faster to copy.
weft::Tensor random_floats(const weft::Stream& stream, std::int64_t count) {
  const weft::Tensor on_host(weft::Device::host(), weft::DType::f32, {count});
  fill_with_random_floats(on_host, 0);
  return to_device(stream, on_host);
}

void parallel_memcpy(std::byte* to, const std::byte* from, std::int64_t bytes) {
#pragma omp parallel
  {
    const std::int64_t begin = bytes * omp_get_thread_num() / omp_get_num_threads();
    const std::int64_t end = bytes * (omp_get_thread_num() + 1) / omp_get_num_threads();
    std::memcpy(to + begin, from + begin, end - begin);
  }
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

CopyBaseline::CopyBaseline(const weft::Stream& stream, std::int64_t bytes_moved)
    : stream_(stream),
      owned_{random_floats(stream, bytes_moved / 8),
             weft::Tensor(stream.device(), weft::DType::f32, {bytes_moved / 8})},
      from_(owned_[0]),
      to_(owned_[1]) {}

// NOLINTBEGIN(modernize-pass-by-value): moving a view would copy it too.
CopyBaseline::CopyBaseline(weft::Stream stream, const weft::View& to, const weft::View& from)
    : stream_(std::move(stream)), from_(from), to_(to) {}
// NOLINTEND(modernize-pass-by-value)

void CopyBaseline::copy() const {
  const std::int64_t bytes = bytes_in(from_);
  if (stream_.device().is_gpu()) {
    gpu_copy(stream_, to_.data(), from_.data(), bytes);
  } else {
    parallel_memcpy(to_.data<std::byte>(), from_.data<std::byte>(), bytes);
  }
}

double CopyBaseline::time_batch(const std::function<void()>& call, int gpu_calls) const {
  const int calls = stream_.device().is_gpu() ? gpu_calls : 2;
  call();
  stream_.wait();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) {
    call();
  }
  stream_.wait();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
             .count() /
         calls;
}

Timing CopyBaseline::time(const std::function<void()>& work, Effort effort) const {
  std::vector<double> work_times(effort.batches);
  std::vector<double> copy_times(effort.batches);
  for (int batch = 0; batch < effort.batches; ++batch) {
    copy_times[batch] = time_batch([this] { copy(); }, effort.gpu_calls_in_batch);
    work_times[batch] = time_batch(work, effort.gpu_calls_in_batch);
  }
  return {median(work_times), median(copy_times)};
}

}  // namespace examples
