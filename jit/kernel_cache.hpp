// The process's compiled kernels, found by their source, options and architecture.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "jit/compiler.hpp"
#include "weft/device.hpp"

namespace weft::detail {

class CachedKernel {
 public:
  using Loader = std::function<const void*(const Binary&)>;

  /// Compiles at most once, however many threads ask. A failure is not remembered.
  static CachedKernel& get(const CompileRequest& request, Compiler compiler);

  const Binary& binary() const { return binary_; }
  /// Calls `load` once for each device.
  const void* loaded_on(const Device& device, const Loader& load);

 private:
  std::mutex mutex_;
  Binary binary_;
  std::vector<std::pair<Device, const void*>> loaded_;
};

/// How many kernels this process has compiled.
std::int64_t compile_count();

}  // namespace weft::detail
