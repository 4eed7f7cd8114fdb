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
  /// The first GPU, else the CPU.
  static Device best();
  static Device host();
  static Device gpu(int index = 0);
  /// 0 where there is no driver. `gpu()` then throws the reason.
  static int gpu_count();

  bool is_gpu() const { return target().vendor != Vendor::cpu; }
  int index() const { return index_; }
  /// Such as "GPU 0 (NVIDIA H100 80GB HBM3)".
  std::string name() const;
  const Target& target() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend class detail::Runtime;
  Device(detail::Runtime* runtime, int index) : runtime_(runtime), index_(index) {}

  detail::Runtime* runtime_;
  int index_;
};

}  // namespace weft
