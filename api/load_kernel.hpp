#pragma once

#include "backends/runtime.hpp"
#include "jit/kernel_cache.hpp"

namespace weft::detail {

/// The handle of generated source's kernel on a device, through the caches.
inline const void* load_kernel(KernelSource source, const Device& device,
                               const CachedKernel::Reader& read = nullptr) {
  Runtime& runtime = Runtime::of(device);
  source.request.allow_portable_code = true;
  if (const Compiler* own = runtime.own_compiler()) {
    source.compiler = own;
  }
  return CachedKernel::load(
      source, device, [&](const Binary& binary) { return runtime.load(device.index(), binary); },
      read);
}

}  // namespace weft::detail
