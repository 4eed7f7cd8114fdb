#pragma once

#include <functional>

#include "weft/device/vendors/traits.hpp"

namespace weft::detail::host {

int processor_count();

/// Returns the number of threads that a large call uses, which OpenMP's settings choose.
int available_threads();

/// Does the work of `parallel_ranges` where there is more than one thread.
void share_ranges(i64 count, i64 most_threads, const std::function<void(i64, i64)>& work);

/// Calls `work(begin, end)` on up to `most_threads` threads, with ranges that make up [0, count).
/// An exception from any of them is thrown here.
template <class Work>
void parallel_ranges(i64 count, i64 most_threads, const Work& work) {
  if (count <= 1 || most_threads <= 1) {
    work(0, count);
  } else {
    share_ranges(count, most_threads, std::cref(work));
  }
}

/// Shares `items` among threads, for a generated kernel that takes its arguments and a range of
/// them.
inline void run_items(const void* kernel, const void* arguments, i64 items, i64 most_threads) {
  using Kernel = void (*)(const void* arguments, u32 first, u32 end);
  const auto run = reinterpret_cast<Kernel>(const_cast<void*>(kernel));
  parallel_ranges(items, most_threads, [&](i64 first, i64 end) {
    run(arguments, static_cast<u32>(first), static_cast<u32>(end));
  });
}

}  // namespace weft::detail::host
