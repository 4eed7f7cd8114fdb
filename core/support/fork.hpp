// Keeps weft usable in the child of a fork, where every thread but the one that forked is gone.
#pragma once

#include <atomic>
#include <mutex>
#include <shared_mutex>

namespace weft::detail {

/// Makes a fork in any other thread wait until the result is unlocked, so that a child never sees
/// shared state half changed. Any number of threads may hold one. A holder must not wait for a
/// user's code.
std::shared_lock<std::shared_mutex> delay_forks();

/// A mutex that is unlocked in the child of a fork. It suits work that may take long, and that the
/// child can simply start again. Change what it guards only under `delay_forks()`.
class ForkSafeMutex {
 public:
  void lock() { renewed().lock(); }
  bool try_lock() { return renewed().try_lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex& renewed();

  std::mutex mutex_;
  /// How many forks had led to the process that last used `mutex_`.
  std::atomic<unsigned> forks_ = 0;
};

/// Returns the system's number for this thread, which no other running thread of any process has.
long thread_id();

/// Returns whether this thread came through a fork, even one from before weft was loaded.
bool is_survivor_of_fork();

}  // namespace weft::detail
