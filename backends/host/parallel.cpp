#include "backends/host/parallel.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/support/fork.hpp"

namespace weft::detail::host {
namespace {

#ifdef _OPENMP
/// Runs `member(thread, team)` on a team of OpenMP's, and returns whether it could.
template <class Member>
bool run_on_openmp(int threads, const Member& member) {
  // If any library of the parent used OpenMP on this thread, libgomp would wait for ever for the
  // threads that it had then.
  if (is_survivor_of_fork()) {
    return false;
  }
#pragma omp parallel num_threads(threads)
  member(omp_get_thread_num(), omp_get_num_threads());
  return true;
}
#else
template <class Member>
bool run_on_openmp(int /*threads*/, const Member& /*member*/) {
  return false;
}
#endif

}  // namespace

int processor_count() {
#ifdef _OPENMP
  return omp_get_num_procs();
#else
  static const int count = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return count;
#endif
}

int available_threads() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return processor_count();
#endif
}

void share_ranges(i64 count, i64 most_threads, const std::function<void(i64, i64)>& work) {
  std::mutex mutex;
  std::exception_ptr failure;
  const auto take_share = [&](i64 thread, i64 team) {
    const auto start_of = [&](i64 member) {
      return (count / team * member) + std::min(member, count % team);
    };
    try {
      work(start_of(thread), start_of(thread + 1));
    } catch (...) {
      const std::lock_guard lock(mutex);
      failure = std::current_exception();
    }
  };
  const auto threads = static_cast<int>(std::min<i64>({count, most_threads, available_threads()}));
  if (threads == 1 || !run_on_openmp(threads, take_share)) {
    std::vector<std::jthread> helpers;
    for (int thread = 1; thread < threads; ++thread) {
      helpers.emplace_back(take_share, thread, threads);
    }
    take_share(0, threads);
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace weft::detail::host
