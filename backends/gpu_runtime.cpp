#include "backends/gpu_runtime.hpp"

#include "core/map_launches.hpp"
#include "core/text.hpp"
#include "weft/error.hpp"

namespace weft::detail {

void GpuRuntime::check_lambda_launch(int device, const char* error) const {
  if (error != nullptr) {
    throw BackendError(text_of("cannot launch a lambda on {}, which is {}: {}", name(device),
                               target(device).architecture, error));
  }
}

void GpuRuntime::run_map(int device, void* stream, const MapProblem& problem, const MapPlan& plan,
                         MapCode code) {
  const MapLaunches launches(problem, plan);
  MapLaunch next;
  void* parameters[] = {next.arguments.data(), const_cast<void*>(code.function)};
  for (i64 i = 0; i < launches.count(); ++i) {
    launches.write(i, next);
    launch(device, stream, kernel_of(plan, code), next.grid, parameters);
  }
}

}  // namespace weft::detail
