#include "weft/stream.hpp"

#include "backends/runtime.hpp"
#include "core/errors.hpp"

namespace weft {

using detail::Runtime;

Stream::Stream(const Device& device)
    : device_(device),
      native_(Runtime::of(device).create_stream(device.index())),
      owner_(native_, [device](void* stream) {
        Runtime::of(device).destroy_stream(device.index(), stream);
      }) {}

Stream::Stream(const Device& device, void* native) : device_(device), native_(native) {
  if (native != nullptr && !device.is_gpu()) {
    detail::refuse("Stream", "a native stream was given for the CPU, which has none");
  }
}

void Stream::wait() const {
  Runtime::of(device_).wait(device_.index(), native_);
}

}  // namespace weft
