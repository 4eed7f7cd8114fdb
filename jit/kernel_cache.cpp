#include "jit/kernel_cache.hpp"

#include <atomic>
#include <cstdio>
#include <map>

#include "core/environment.hpp"
#include "core/text.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace weft::detail {
namespace {

using Key = std::pair<std::uint64_t, std::uint64_t>;

std::atomic<std::int64_t> compiles{0};

Key key_of(const CompileRequest& request) {
  const std::string text =
      text_of("{}\n{}\n{}", request.target.architecture, request.fast_math, request.source);
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return {hash.high64, hash.low64};
}

CachedKernel& entry_for(const Key& key) {
  struct Table {
    std::mutex mutex;
    std::map<Key, CachedKernel> entries;
  };
  // Never destroyed: unloading at exit can come after the driver has gone.
  static auto* const table = new Table;
  const std::lock_guard lock(table->mutex);
  return table->entries[key];
}

}  // namespace

CachedKernel& CachedKernel::get(const CompileRequest& request, Compiler compiler) {
  CachedKernel& kernel = entry_for(key_of(request));
  const std::lock_guard lock(kernel.mutex_);
  if (kernel.binary_.empty()) {
    if (environment().dump_source) {
      std::fputs(request.source.c_str(), stderr);
    }
    kernel.binary_ = compiler(request);
    ++compiles;
  }
  return kernel;
}

const void* CachedKernel::loaded_on(const Device& device, const Loader& load) {
  const std::lock_guard lock(mutex_);
  for (const auto& [owner, handle] : loaded_) {
    if (owner == device) {
      return handle;
    }
  }
  return loaded_.emplace_back(device, load(binary_)).second;
}

std::int64_t compile_count() {
  return compiles;
}

}  // namespace weft::detail
