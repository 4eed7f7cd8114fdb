#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <span>

#include "backends/runtime.hpp"

namespace weft::detail {

/// What all GPU runtimes share: a call is the same launches on each.
class GpuRuntime : public Runtime {
 public:
  static GpuRuntime& of(const Device& gpu) { return static_cast<GpuRuntime&>(Runtime::of(gpu)); }

  static GpuKernel kernel_of(const MapPlan& plan, MapCode code) {
    return {code.kernel, code.kernel != nullptr ? nullptr : plan.prebuilt->launch};
  }

  void run_map(int device, void* stream, const Problem& problem, const MapPlan& plan,
               MapCode code) override;
  void run_reduce(int device, void* stream, const ReduceProblem& problem, const ReducePlan& plan,
                  const ReduceCode& code, void* workspace) override;
  void run_rows(int device, void* stream, const Problem& /*problem*/, const KernelLaunch& launch,
                const void* kernel) override {
    start(device, stream, {kernel, nullptr}, launch, nullptr);
  }

  /// Memory for the stream's work between the two calls, from a pool that keeps it. Neither waits.
  /// Under capture it belongs to the graph.
  virtual void* allocate_in_order(int device, void* stream, std::size_t bytes) = 0;
  virtual void release_in_order(int device, void* stream, void* memory) noexcept = 0;

  /// `function` is the kernel's second parameter, if it has one.
  template <class Written>
  void start(int device, void* stream, GpuKernel kernel, const Written& written,
             const void* function) {
    start_with(device, stream, kernel, written.grid, written.arguments, function);
  }

  /// Leaves the thread's device as it was. A lambda's grid with no blocks only loads it.
  virtual void launch(int device, void* stream, GpuKernel kernel, Grid grid, void** parameters) = 0;

 protected:
  ~GpuRuntime() = default;

  /// Every launch of a kernel comes through here, where the size of its arguments is still known.
  virtual void start_with(int device, void* stream, GpuKernel kernel, Grid grid,
                          std::span<const std::byte> arguments, const void* function) {
    void* parameters[] = {const_cast<std::byte*>(arguments.data()), const_cast<void*>(function)};
    launch(device, stream, kernel, grid, parameters);
  }

  /// Throws if a GpuLauncher gave an error.
  void check_lambda_launch(int device, const char* error) const;

  /// What `load` returns. Its last copy calls `unload`, unless a graph may still run the kernel.
  std::shared_ptr<const void> handle_for(const void* kernel, std::function<void()> unload);
  /// Nothing tells when a graph ends, so a kernel that is captured stays loaded for good.
  void note_captured(const void* kernel);

 private:
  std::mutex captured_mutex_;
  std::set<const void*> captured_;
};

}  // namespace weft::detail
