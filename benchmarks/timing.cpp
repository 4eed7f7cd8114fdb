#include "benchmarks/timing.hpp"

#include <omp.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>

namespace bench {
namespace {

constexpr int batches = 7;

double median(std::array<double, batches> times) {
  std::sort(times.begin(), times.end());
  return times[batches / 2];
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

CopyRace::CopyRace(const weft::Stream& stream, Buffers& buffers, std::int64_t bytes_moved)
    : stream_(stream),
      // Untouched or constant memory can be faster to copy than real data.
      from_(buffers.random(weft::DType::f32, {bytes_moved / 8})),
      to_(stream.device(), weft::DType::f32, from_.shape()) {}

void CopyRace::copy() const {
  if (stream_.device().is_gpu()) {
    gpu_copy(stream_, to_.data(), from_.data(), from_.size() * 4);
  } else {
    parallel_memcpy(to_.data<std::byte>(), from_.data<std::byte>(), from_.size() * 4);
  }
}

double CopyRace::time_batch(const std::function<void()>& call) const {
  const int calls = stream_.device().is_gpu() ? 20 : 2;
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

Timing CopyRace::time(const std::function<void()>& work) const {
  std::array<double, batches> work_times{};
  std::array<double, batches> copy_times{};
  for (int batch = 0; batch < batches; ++batch) {
    copy_times[batch] = time_batch([this] { copy(); });
    work_times[batch] = time_batch(work);
  }
  return {median(work_times), median(copy_times)};
}

}  // namespace bench
