// What weft needs of the devices of one backend. Failures are BackendErrors.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "core/support/pinned.hpp"
#include "jit/compiler.hpp"
#include "weft/device.hpp"
#include "weft/device/vendors/traits.hpp"

namespace weft::detail {

/// Each runtime is one object that lasts as long as the process.
class Runtime {
 public:
  static Runtime& of(const Device& device) { return *device.runtime_; }
  Device device(int index) { return {this, index}; }

  virtual int device_count() const = 0;
  virtual const Target& target(int device) const = 0;
  virtual std::string name(int device) const = 0;

  virtual void* allocate(int device, std::size_t bytes) = 0;
  virtual void release(int device, void* memory) noexcept = 0;
  /// Both copies are complete when they return. `download` first waits for all of the device's
  /// work.
  virtual void upload(int device, void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(int device, void* to, const void* from, std::size_t bytes) = 0;
  /// Copies in the stream's order. Either side may also be on the CPU or on another GPU.
  virtual void copy(int device, void* stream, void* to, const void* from, std::size_t bytes) = 0;
  /// Sets the bytes to 0, in the stream's order.
  virtual void clear(int device, void* stream, void* memory, std::size_t bytes) = 0;
  /// False only where it is known that the device's kernels cannot use `address`.
  virtual bool can_reach(int device, u64 address) = 0;

  virtual void* create_stream(int device) = 0;
  virtual void destroy_stream(int device, void* stream) noexcept = 0;
  virtual void wait(int device, void* stream) = 0;
  /// Whether work on the stream is being recorded into a graph, where it cannot be waited for.
  virtual bool is_capturing(int device, void* stream) = 0;

  /// Returns a compiler to use in place of the target's usual one, or null.
  virtual const Compiler* own_compiler() const { return nullptr; }
  /// Returns the kernel's handle. Its last copy unloads the kernel, once that is safe.
  virtual std::shared_ptr<const void> load(int device, const Binary& binary,
                                           const char* symbol) = 0;
  /// Lets a loaded kernel have the target's most shared memory and largest cluster. Returns the
  /// most blocks of so many threads that the device can really make one cluster.
  virtual int allow_largest_blocks(int device, const void* /*loaded*/, int /*threads*/) {
    return target(device).cluster_blocks;
  }
  /// Returns a further limit on such a cluster, for a stream that has only a share of the device.
  virtual int cluster_blocks_on(int device, void* /*stream*/, const void* /*loaded*/,
                                int /*threads*/) {
    return target(device).cluster_blocks;
  }

 protected:
  ~Runtime() = default;
};

Runtime& host_runtime();

/// The runtime that WEFT_BACKEND chose. Throws if there is none, or no driver.
Runtime& gpu_runtime();

/// Every build has every compiler, whichever runtime it has.
const Compiler& compiler_for(const Target& target);

}  // namespace weft::detail
