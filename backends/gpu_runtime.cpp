#include "backends/gpu_runtime.hpp"

#include "core/support/text.hpp"
#include "kernels/map/launches.hpp"
#include "weft/error.hpp"

namespace weft::detail {

void GpuRuntime::check_lambda_launch(int device, const char* error) const {
  if (error != nullptr) {
    throw BackendError(text_of("cannot launch a lambda on {}, which is {}: {}", name(device),
                               target(device).architecture, error));
  }
}

std::shared_ptr<const void> GpuRuntime::handle_for(const void* kernel,
                                                   std::function<void()> unload) {
  return {kernel, [this, unload = std::move(unload)](const void* dropped) {
            std::unique_lock lock(captured_mutex_);
            if (!captured_.contains(dropped)) {
              lock.unlock();
              unload();
            }
          }};
}

void GpuRuntime::note_captured(const void* kernel) {
  const std::lock_guard lock(captured_mutex_);
  captured_.insert(kernel);
}

void GpuRuntime::run_map(int device, void* stream, const Problem& problem, const MapPlan& plan,
                         MapCode code) {
  const MapLaunches launches(problem, plan);
  KernelLaunch next;
  for (i64 i = 0; i < launches.count(); ++i) {
    launches.write(i, next);
    start(device, stream, kernel_of(plan, code), next, code.function);
  }
}

void GpuRuntime::run_reduce(int device, void* stream, const ReduceProblem& problem,
                            const ReducePlan& plan, const ReduceCode& code, void* workspace) {
  const ReduceLaunches launches(problem, plan, reinterpret_cast<u64>(workspace));
  KernelLaunch next;
  for (i64 i = 0; i < launches.count(); ++i) {
    launches.write(i, next);
    start(device, stream, launches.combines_parts(i) ? code.second_pass : code.first_pass, next,
          code.reducer);
  }
}

}  // namespace weft::detail
