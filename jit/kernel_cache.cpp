#include "jit/kernel_cache.hpp"

#include <atomic>
#include <cstdio>
#include <map>

#include "core/environment.hpp"
#include "core/text.hpp"
#include "jit/cache_folder.hpp"
#include "jit/diagnostics.hpp"
#include "weft/error.hpp"

namespace weft::detail {
namespace {

using Mode = CacheFolder::Mode;

std::atomic<std::int64_t> compiles{0};
std::atomic<std::int64_t> memory_hits{0};
std::atomic<std::int64_t> disk_hits{0};

Digest headers_digest() {
  static const Digest digest = [] {
    std::string all;
    for (const Header& header : embedded_headers()) {
      all += text_of("{}\n{}\n", header.name, Digest::of(header.text).text());
    }
    return Digest::of(all);
  }();
  return digest;
}

bool has_cache_folder(const CacheSettings& settings) {
  return !settings.folder.empty() && settings.max_bytes != 0;
}

/// Nothing if the compiler is not installed.
std::optional<Digest> installed_compiler(const Compiler& compiler) {
  try {
    return Digest::of(compiler.identity());
  } catch (const BackendError&) {
    return std::nullopt;
  }
}

std::optional<CacheEntry> find_shipped(const KernelSource& source, CacheFolder& shipped) {
  if (std::optional<CacheEntry> entry = shipped.find(source.key(), std::nullopt)) {
    return entry;
  }
  // Code for "gfx942" serves a device that calls itself "gfx942:sramecc+:xnack-".
  const std::size_t features = source.request.target.architecture.find(':');
  if (features == std::string::npos) {
    return std::nullopt;
  }
  KernelSource plain = source;
  plain.request.target.architecture.erase(features);
  return shipped.find(plain.key(), std::nullopt);
}

[[noreturn]] void refuse_to_compile(const KernelSource& source, const std::string& faults) {
  throw CompileError(text_of("{}: compiles are switched off, and no cache has this call's kernel "
                             "for {}{}",
                             source.user->entry, source.request.target.architecture, faults),
                     "");
}

}  // namespace

Digest KernelSource::key() const {
  return Digest::of(text_of("{}\n{}\n{}\n{}", headers_digest().text(), request.target.architecture,
                            joined(compiler->options(request), " "), request.source));
}

CachedKernel& CachedKernel::of(const KernelSource& source) {
  struct Table {
    std::mutex mutex;
    std::map<Digest, CachedKernel> kernels;
  };
  // Never destroyed: unloading at exit can come after the driver has gone.
  static auto* const table = new Table;
  const Digest key = source.key();
  const std::lock_guard lock(table->mutex);
  return table->kernels[key];
}

const CacheEntry& CachedKernel::obtain(const KernelSource& source, const CacheSettings& settings) {
  if (entry_) {
    count_memory_hit();
    return *entry_;
  }
  const bool is_cpu_code = source.compiler->makes_cpu_code;
  std::string faults;
  const auto note_fault = [&](const std::string& path, const CacheFolder& folder) {
    faults += folder.fault().empty() ? "" : text_of("\n  {}: {}", path, folder.fault());
  };
  if (!settings.shipped_folder.empty()) {
    CacheFolder shipped(settings.shipped_folder, Mode::read_only, is_cpu_code);
    entry_ = find_shipped(source, shipped);
    note_fault(settings.shipped_folder, shipped);
  }
  if (!entry_ && has_cache_folder(settings)) {
    CacheFolder folder(settings.folder, Mode::use, is_cpu_code);
    entry_ = folder.find(source.key(), installed_compiler(*source.compiler));
    kept_in_ = entry_ ? settings.folder : std::string();
    note_fault(settings.folder, folder);
  }
  if (entry_) {
    ++disk_hits;
    return *entry_;
  }
  if (!settings.allow_compiles) {
    refuse_to_compile(source, faults);
  }
  return compile_anew(source, settings);
}

const CacheEntry& CachedKernel::compile_anew(const KernelSource& source,
                                             const CacheSettings& settings) {
  if (environment().dump_source) {
    std::fputs(source.request.source.c_str(), stderr);
  }
  Binary binary;
  try {
    binary = source.compiler->compile(source.request);
  } catch (const CompileError& error) {
    throw_compile_failure(*source.user, error.log());
  }
  ++compiles;
  const CacheEntry& entry = entry_.emplace(CacheEntry{
      source.key(), installed_compiler(*source.compiler).value_or(Digest{}), std::move(binary)});
  was_compiled_here_ = true;
  kept_in_.clear();
  keep_on_disk(source, settings, entry);
  return entry;
}

void CachedKernel::keep_on_disk(const KernelSource& source, const CacheSettings& settings,
                                const CacheEntry& entry) {
  if (!has_cache_folder(settings) || kept_in_ == settings.folder) {
    return;
  }
  CacheFolder folder(settings.folder, Mode::create, source.compiler->makes_cpu_code);
  if (folder.store(entry)) {
    kept_in_ = settings.folder;
    folder.trim_to(settings.max_bytes);
  }
}

const CacheEntry& CachedKernel::load_on(const KernelSource& source, const Device& device,
                                        const Loader& load, const void*& handle) {
  const CacheSettings settings = cache_settings();
  const CacheEntry* entry = &obtain(source, settings);
  for (const auto& [owner, known] : loaded_) {
    if (owner == device) {
      handle = known;
      return *entry;
    }
  }
  try {
    handle = load(entry->binary);
  } catch (const BackendError&) {
    if (was_compiled_here_ || !settings.allow_compiles || !installed_compiler(*source.compiler)) {
      throw;
    }
    entry = &compile_anew(source, settings);
    handle = load(entry->binary);
  }
  loaded_.emplace_back(device, handle);
  return *entry;
}

const void* CachedKernel::load(const KernelSource& source, const Device& device, const Loader& load,
                               const Reader& read) {
  CachedKernel& kernel = of(source);
  const std::lock_guard lock(kernel.mutex_);
  const void* handle = nullptr;
  const CacheEntry& entry = kernel.load_on(source, device, load, handle);
  if (read) {
    read(entry.binary);
  }
  return handle;
}

CacheEntry CachedKernel::compile(const KernelSource& source) {
  const CacheSettings settings = cache_settings();
  CachedKernel& kernel = of(source);
  const std::lock_guard lock(kernel.mutex_);
  const CacheEntry& entry = kernel.obtain(source, settings);
  kernel.keep_on_disk(source, settings, entry);
  return entry;
}

void count_memory_hit() {
  memory_hits.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace weft::detail

weft::CacheCounters weft::cache_counters() {
  return {detail::compiles, detail::memory_hits, detail::disk_hits};
}
