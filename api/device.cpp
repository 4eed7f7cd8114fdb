#include "weft/device.hpp"

#include "backends/runtime.hpp"
#include "core/support/errors.hpp"

namespace weft {

Device Device::best() {
  return gpu_count() > 0 ? gpu(0) : host();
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
