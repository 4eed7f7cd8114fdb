#include "benchmarks/timing.hpp"

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <vector>

#include "core/support/text.hpp"

namespace bench {
namespace {

double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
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

std::string summarise_shares(std::vector<double> shares, double aim) {
  std::ranges::sort(shares);
  return weft::detail::text_of("median {:.3f}, least {:.3f}, {} of {} under {}", median(shares),
                               shares[0], std::ranges::lower_bound(shares, aim) - shares.begin(),
                               shares.size(), aim);
}

// NOLINTBEGIN(modernize-pass-by-value): moving a view would copy it too.
CopyRace::CopyRace(const weft::Stream& stream, Buffers& buffers, std::int64_t bytes_moved)
    : stream_(stream),
      // Untouched or constant memory can be faster to copy than real data.
      from_(buffers.random(weft::DType::f32, {bytes_moved / 8})),
      to_(buffers.scratch(weft::DType::f32, from_.shape())) {}

CopyRace::CopyRace(weft::Stream stream, const weft::View& to, const weft::View& from)
    : stream_(std::move(stream)), from_(from), to_(to) {}
// NOLINTEND(modernize-pass-by-value)

void CopyRace::copy() const {
  const std::int64_t bytes = from_.size() * weft::size_of(from_.dtype());
  if (stream_.device().is_gpu()) {
    gpu_copy(stream_, to_.data(), from_.data(), bytes);
  } else {
    parallel_memcpy(to_.data<std::byte>(), from_.data<std::byte>(), bytes);
  }
}

double CopyRace::time_batch(const std::function<void()>& call, int gpu_calls) const {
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

Timing CopyRace::time(const std::function<void()>& work, Effort effort) const {
  std::vector<double> work_times(effort.batches);
  std::vector<double> copy_times(effort.batches);
  for (int batch = 0; batch < effort.batches; ++batch) {
    copy_times[batch] = time_batch([this] { copy(); }, effort.gpu_calls_in_batch);
    work_times[batch] = time_batch(work, effort.gpu_calls_in_batch);
  }
  return {median(work_times), median(copy_times)};
}

}  // namespace bench
