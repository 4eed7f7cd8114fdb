// Gets generated source onto a device, and remembers it there.
#pragma once

#include "core/support/append_only_list.hpp"
#include "core/support/errors.hpp"
#include "jit/kernel_facts.hpp"
#include "pipeline/work.hpp"

namespace weft::detail {

/// Adapts source that was generated for a target to a device that is present.
inline KernelSource for_device(KernelSource source, const Device& device) {
  source.request.allow_portable_code = true;
  if (const Compiler* own = Runtime::of(device).own_compiler()) {
    source.compiler = own;
  }
  return source;
}

struct CompiledKernel {
  /// Loads generated source through the caches. `has_facts` tells whether it records any.
  CompiledKernel(const KernelSource& source, const Device& device, bool has_facts)
      : handle(CachedKernel::load(
            for_device(source, device), device,
            [&](const Binary& binary) {
              return Runtime::of(device).load(device.index(), binary, source.symbol.c_str());
            },
            [&](const Binary& binary) {
              facts = has_facts ? read_facts(binary) : KernelFacts{};
            })) {}

  std::span<const DType> declared() const { return {facts.declared.begin(), facts.declared.end()}; }

  KernelFacts facts{};
  CachedKernel::Handle handle;
};

/// One function's kernels. A warm call finds its own with no lock, and without hashing any source.
template <class Variant, class Code = CompiledKernel>
class LoadedKernels {
 public:
  template <class Loader>
  const Code& find_or_load(std::string_view name, const Request& request, const Variant& variant,
                           Loader load) const {
    const Device& device = *request.device;
    if (const Loaded* known = all_.find([&](const Loaded& candidate) {
          return candidate.device == device && candidate.variant == variant;
        })) {
      count_memory_hit();
      return known->code;
    }
    // Only lists come here in a rerun. Other work takes the prepared kernel without a search.
    if (request.purpose == Purpose::rerun) {
      refuse(name, "these lists need other kernels than the prepared ones");
    }
    return all_.add({device, variant, load()}).code;
  }

 private:
  struct Loaded {
    Device device;
    Variant variant;
    Code code;
  };

  mutable AppendOnlyList<Loaded> all_;
};

}  // namespace weft::detail
