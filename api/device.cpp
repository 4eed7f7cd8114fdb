#include "weft/device.hpp"

#include <atomic>
#include <cstdio>

#include "backends/gpu_presence.hpp"
#include "backends/runtime.hpp"
#include "core/support/errors.hpp"

namespace weft {

Device Device::best() {
  try {
    return gpu(0);
  } catch (const Error& error) {
    static std::atomic_flag has_warned;
    if (!has_warned.test_and_set()) {
      std::fputs(detail::unused_gpu_warning(error.what()).c_str(), stderr);
    }
    return host();
  }
}

Device Device::host() {
  return detail::host_runtime().device(0);
}

Device Device::gpu(int index) {
  detail::Runtime& runtime = detail::gpu_runtime();
  if (index < 0 || index >= runtime.device_count()) {
    detail::refuse("Device::gpu", "there is no GPU {}: this machine has {}", index,
                   runtime.device_count());
  }
  return runtime.device(index);
}

int Device::gpu_count() {
  try {
    return detail::gpu_runtime().device_count();
  } catch (const BackendError&) {
    return 0;
  }
}

std::string Device::name() const {
  return runtime_->name(index_);
}

const Target& Device::target() const {
  return runtime_->target(index_);
}

}  // namespace weft
