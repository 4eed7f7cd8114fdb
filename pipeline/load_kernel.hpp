#pragma once

#include "backends/runtime.hpp"
#include "core/support/append_only_list.hpp"
#include "core/support/errors.hpp"
#include "jit/cache/kernel_cache.hpp"

namespace weft::detail {

inline KernelSource for_device(KernelSource source, const Device& device) {
  source.request.allow_portable_code = true;
  if (const Compiler* own = Runtime::of(device).own_compiler()) {
    source.compiler = own;
  }
  return source;
}

/// The handle of generated source's kernel on a device, through the caches.
inline CachedKernel::Handle load_kernel(KernelSource source, const Device& device,
                                        const CachedKernel::Reader& read = nullptr) {
  return CachedKernel::load(
      for_device(std::move(source), device), device,
      [&](const Binary& binary) { return Runtime::of(device).load(device.index(), binary); }, read);
}

/// A Launch that is given other lists takes only kernels that are loaded.
enum class Compiling : u8 { allowed, refused };

inline void check_may_compile(std::string_view call, Compiling compiling) {
  if (compiling == Compiling::refused) {
    refuse(call, "these lists need other kernels than the prepared ones");
  }
}

/// One function's kernels. A warm call finds its own with no lock, and without hashing any source.
template <class Variant, class Code>
class LoadedKernels {
 public:
  template <class Loader>
  const Code& find_or_load(const Device& device, const Variant& variant, Loader load) {
    if (const Loaded* known = all_.find([&](const Loaded& candidate) {
          return candidate.device == device && candidate.variant == variant;
        })) {
      count_memory_hit();
      return known->code;
    }
    return all_.add({device, variant, load()}).code;
  }

 private:
  struct Loaded {
    Device device;
    Variant variant;
    Code code;
  };

  AppendOnlyList<Loaded> all_;
};

}  // namespace weft::detail
