#include "weft/stream.hpp"

#include "backends/runtime.hpp"
#include "core/support/errors.hpp"
#include "pipeline/owned_stream.hpp"

namespace weft {

using detail::Runtime;

Stream::Stream(const Device& device)
    : device_(device),
      owned_(std::make_shared<detail::OwnedStream>(device)),
      native_(owned_->native()) {}

Stream::Stream(const Device& device, void* native) : device_(device), native_(native) {
  if (native != nullptr && !device.is_gpu()) {
    detail::refuse("Stream", "a native stream was given for the CPU, which has none");
  }
}

void Stream::wait() const {
  Runtime::of(device_).wait(device_.index(), native_);
}

}  // namespace weft
