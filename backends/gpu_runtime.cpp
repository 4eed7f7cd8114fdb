#include "backends/gpu_runtime.hpp"

#include "core/support/text.hpp"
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

}  // namespace weft::detail
