#pragma once

#include <string>

#include "weft/target.hpp"

namespace weft {
namespace detail {
class Runtime;
}

/// The CPU, or one GPU. No driver is loaded until a GPU is asked for.
class Device {
 public:
  /// Returns the first GPU, or else the CPU. If the machine has a GPU that cannot be used, the
  /// first call prints the reason to standard error.
  static Device best();
  /// Returns the CPU.
  static Device host();
  /// Returns the GPU with this number, or throws if it cannot be used.
  static Device gpu(int index = 0);
  /// Returns the number of GPUs. With no driver it is 0, and `gpu()` throws the reason.
  static int gpu_count();

  bool is_gpu() const { return target().vendor != Vendor::cpu; }
  /// Returns a GPU's number, as `gpu()` takes it.
  int index() const { return index_; }
  /// Returns a name for people, such as "GPU 0 (NVIDIA H100 80GB HBM3)".
  std::string name() const;
  /// Returns what planning knows about this device.
  const Target& target() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend class detail::Runtime;
  Device(detail::Runtime* runtime, int index) : runtime_(runtime), index_(index) {}

  detail::Runtime* runtime_;
  int index_;
};

}  // namespace weft
