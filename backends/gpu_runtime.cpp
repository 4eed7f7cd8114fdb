#include "backends/gpu_runtime.hpp"

#include "core/map_launches.hpp"

namespace weft::detail {

void GpuRuntime::run_map(int device, void* stream, const MapProblem& problem, const MapPlan& plan,
                         MapCode code) {
  const MapLaunches launches(problem, plan);
  const GpuLauncher lambda = plan.lambda_kernel == nullptr ? nullptr : plan.lambda_kernel->launch;
  MapLaunch next;
  void* parameters[] = {next.arguments.data(), const_cast<void*>(code.function)};
  for (i64 i = 0; i < launches.count(); ++i) {
    launches.write(i, next);
    launch(device, stream, code.kernel, lambda, next.grid, parameters);
  }
}

}  // namespace weft::detail
