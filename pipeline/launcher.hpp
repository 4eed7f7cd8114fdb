// Takes the launches that work makes, and hands them to a GPU or stores them for later.
#pragma once

#include <array>
#include <vector>

#include "backends/gpu_runtime.hpp"
#include "weft/stream.hpp"

namespace weft::detail {

/// A launch as it is written on the stack.
struct KernelLaunch {
  Grid grid;
  /// The leading bytes of `arguments` that have been written. Tiles do not set it.
  std::ptrdiff_t used_bytes = 0;
  /// The kernel's first parameter.
  alignas(16) std::array<std::byte, max_argument_bytes> arguments;
};

/// A launch that is kept, or whose arguments are too large for the stack.
struct StoredLaunch {
  Grid grid;
  std::vector<std::byte> arguments;
  std::ptrdiff_t used_bytes = 0;
};

using StoredLaunches = std::vector<std::pair<KernelCode, StoredLaunch>>;

class Launcher {
 public:
  /// A prepared call with this many launches or more writes them again at each run.
  static constexpr std::size_t most_stored = 64;

  explicit Launcher(const Stream& stream) : stream_(&stream) {}
  explicit Launcher(StoredLaunches& stored) : stored_(&stored) {}

  template <class Written>
  void start(const KernelCode& code, const Written& launch, const Reach& reach = {}) const {
    if (stream_ != nullptr) {
      const Device& gpu = stream_->device();
      GpuRuntime::of(gpu).start(gpu.index(), stream_->native(), code, launch.grid, launch.arguments,
                                reach);
    } else if (stored_->size() < most_stored) {
      stored_->emplace_back(code, StoredLaunch{launch.grid,
                                               {launch.arguments.begin(), launch.arguments.end()},
                                               launch.used_bytes});
    }
  }

 private:
  /// Exactly one of these is set.
  const Stream* stream_ = nullptr;
  StoredLaunches* stored_ = nullptr;
};

}  // namespace weft::detail
