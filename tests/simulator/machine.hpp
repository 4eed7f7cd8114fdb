// A GPU on the CPU. It runs one cluster at a time, with a fiber for each thread, and turns into a
// BackendError whatever a real GPU would fault on or leave undefined.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "weft/detail/lambda.hpp"

namespace test::simulator {

/// The accesses to global memory that were executed, by their bytes.
struct Traffic {
  std::map<int, std::int64_t> loads;
  std::map<int, std::int64_t> stores;
};

struct Span {
  std::uint64_t begin;
  std::uint64_t end;
};

struct Machine {
  explicit Machine(int lanes) : wave_size(lanes) {}

  int wave_size;
  /// The limits of a launch.
  std::uint32_t shared_bytes = 48 << 10;
  std::uint32_t cluster_blocks = 1;
  /// If there are any, each access to global memory must lie within one.
  std::vector<Span> spans;
  Traffic traffic;

  /// Calls `kernel` as each thread of the grid.
  void run(weft::detail::Grid grid, const std::function<void()>& kernel);
};

}  // namespace test::simulator
