#pragma once

#include <memory>

#include "weft/device.hpp"

namespace weft {
namespace detail {
class OwnedStream;
}

/// A queue of work on one device. Copies name the same queue. On the CPU, work is done by the time
/// a call returns.
class Stream {
 public:
  /// Creates a stream, which is destroyed with its last copy.
  explicit Stream(const Device& device);
  /// Borrows a stream of the vendor's runtime. Null is the device's default stream.
  Stream(const Device& device, void* native);

  const Device& device() const { return device_; }
  /// Returns the handle that the vendor's runtime knows.
  void* native() const { return native_; }
  /// Blocks until all work that is queued on the stream has finished.
  void wait() const;

 private:
  friend class detail::OwnedStream;

  Device device_;
  std::shared_ptr<detail::OwnedStream> owned_;
  void* native_;
};

}  // namespace weft
