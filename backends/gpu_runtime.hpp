#pragma once

#include "backends/runtime.hpp"

namespace weft::detail {

/// What all GPU runtimes share: a map is the same launches on each.
class GpuRuntime : public Runtime {
 public:
  void run_map(int device, void* stream, const MapProblem& problem, const MapPlan& plan,
               MapCode code) final;

 protected:
  ~GpuRuntime() = default;

  /// Throws if a GpuLauncher gave an error.
  void check_lambda_launch(int device, const char* error) const;

  /// Launches `lambda` if it is not null, else `kernel`. Leaves the thread's device as it was.
  virtual void launch(int device, void* stream, const void* kernel, GpuLauncher lambda, Grid grid,
                      void** parameters) = 0;
};

}  // namespace weft::detail
