#pragma once

#include <omp.h>

#include <algorithm>
#include <exception>

#include "weft/device/traits.hpp"

namespace weft::detail::host {

/// Less than this is done sooner than another thread wakes.
inline constexpr i64 min_thread_elements = 1 << 15;

/// OpenMP's thread count, but 1 in a forked child: the threads of libgomp's pool are not there.
int available_threads();

/// Calls `work(begin, end)` on up to `most_threads` threads, with ranges that make up [0, count).
/// An exception from any of them is thrown here.
template <class Work>
void parallel_ranges(i64 count, i64 most_threads, const Work& work) {
  const i64 wanted = std::min(count, most_threads);
  const int threads =
      wanted <= 1 ? 1 : static_cast<int>(std::min<i64>(wanted, available_threads()));
  if (threads == 1) {
    work(0, count);
    return;
  }
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
  {
    const i64 team = omp_get_num_threads();
    const auto start_of = [&](i64 thread) {
      return (count / team * thread) + std::min(thread, count % team);
    };
    try {
      work(start_of(omp_get_thread_num()), start_of(omp_get_thread_num() + 1));
    } catch (...) {
#pragma omp critical(weft_failure)
      failure = std::current_exception();
    }
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace weft::detail::host
