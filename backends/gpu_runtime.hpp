#pragma once

#include "backends/runtime.hpp"

namespace weft::detail {

/// One or the other.
struct GpuKernel {
  /// What `Runtime::load` gave.
  const void* loaded;
  GpuLauncher lambda;
};

/// What all GPU runtimes share: a map is the same launches on each.
class GpuRuntime : public Runtime {
 public:
  static GpuRuntime& of(const Device& gpu) { return static_cast<GpuRuntime&>(Runtime::of(gpu)); }

  static GpuKernel kernel_of(const MapPlan& plan, MapCode code) {
    return {code.kernel, code.kernel != nullptr ? nullptr : plan.lambda_kernel->launch};
  }

  void run_map(int device, void* stream, const MapProblem& problem, const MapPlan& plan,
               MapCode code) override;

  /// Leaves the thread's device as it was. A lambda's grid with no blocks only loads it.
  virtual void launch(int device, void* stream, GpuKernel kernel, Grid grid, void** parameters) = 0;

 protected:
  ~GpuRuntime() = default;

  /// Throws if a GpuLauncher gave an error.
  void check_lambda_launch(int device, const char* error) const;
};

}  // namespace weft::detail
