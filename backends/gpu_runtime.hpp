// What weft needs of a GPU, beyond what every device has. No kernel family is known here.
#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <span>

#include "backends/runtime.hpp"
#include "core/problem.hpp"
#include "weft/detail/lambda.hpp"

namespace weft::detail {

/// The code that a launch runs.
struct KernelCode {
  /// The handle that `Runtime::load` or a launcher gave. On the CPU it points to a kernel's loops.
  const void* loaded = nullptr;
  /// Starts a prebuilt kernel that has no such handle.
  GpuLauncher launcher = nullptr;
  /// The user's lambda or reducer object, which is a prebuilt kernel's second parameter.
  const void* function = nullptr;
};

/// The memory that a launch may touch. A real GPU ignores it, and a simulated one checks it.
struct Reach {
  /// Is null where the memory is not known, as for a batch of a list's sets.
  const Problem* problem = nullptr;
  Workspace workspace{};
};

class GpuRuntime : public Runtime {
 public:
  static GpuRuntime& of(const Device& gpu) { return static_cast<GpuRuntime&>(Runtime::of(gpu)); }

  /// These take memory from a pool and give it back, in the stream's order and without waiting.
  /// Under capture the memory belongs to the graph.
  virtual void* allocate_in_order(int device, void* stream, std::size_t bytes) = 0;
  virtual void release_in_order(int device, void* stream, void* memory) noexcept = 0;

  /// Launches a kernel, whose first parameter is `arguments`.
  virtual void start(int device, void* stream, const KernelCode& code, Grid grid,
                     std::span<const std::byte> arguments, const Reach& /*reach*/) {
    void* parameters[] = {const_cast<std::byte*>(arguments.data()),
                          const_cast<void*>(code.function)};
    launch(device, stream, code, grid, parameters);
  }

  /// Calls the vendor's launch function, and leaves the thread's current device as it was. For a
  /// prebuilt kernel, a grid of no blocks only loads it.
  virtual void launch(int device, void* stream, const KernelCode& code, Grid grid,
                      void** parameters) = 0;

 protected:
  ~GpuRuntime() = default;

  /// Throws if a GpuLauncher gave an error.
  void check_lambda_launch(int device, const char* error) const;

  /// Makes the handle that `load` returns. Its last copy calls `unload`, unless a graph may still
  /// run the kernel.
  std::shared_ptr<const void> handle_for(const void* kernel, std::function<void()> unload);
  /// Nothing tells when a graph ends, so a kernel that is captured stays loaded for good.
  void note_captured(const void* kernel);

 private:
  std::mutex captured_mutex_;
  std::set<const void*> captured_;
};

}  // namespace weft::detail
