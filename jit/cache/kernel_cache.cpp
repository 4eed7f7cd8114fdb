#include "jit/cache/kernel_cache.hpp"

#include <atomic>
#include <cstdio>
#include <deque>
#include <map>

#include "core/support/environment.hpp"
#include "core/support/text.hpp"
#include "jit/cache/compile_batch.hpp"
#include "jit/cache/folder.hpp"
#include "jit/debugging.hpp"
#include "jit/diagnostics.hpp"
#include "weft/error.hpp"

namespace weft::detail {
namespace {

using Mode = CacheFolder::Mode;

/// This many of the newest kernels stay loaded even if no function holds them.
constexpr std::size_t spare_kernels = 32;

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
  // A kernel for debugging names files that may be gone by the next run.
  return !environment().debug && !settings.folder.empty() && settings.max_bytes != 0;
}

/// Returns the digest of the compiler's identity, or nothing if the compiler is not installed.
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
                             source.user->title, source.request.target.architecture, faults),
                     "");
}

}  // namespace

bool can_compile(const Compiler& compiler) {
  return cache_settings().allow_compiles && installed_compiler(compiler).has_value();
}

Digest KernelSource::key() const {
  return Digest::of(text_of("{}\n{}\n{}\n{}", headers_digest().text(), request.target.architecture,
                            joined(compiler->options(request), " "), request.source));
}

CachedKernel::Turn::Turn(const KernelSource& asked)
    : source(asked),
      settings(cache_settings()),
      kernel(of(asked)),
      lock(kernel->mutex_),
      fork_delay(delay_forks()) {}

std::shared_ptr<CachedKernel> CachedKernel::of(const KernelSource& source) {
  struct Table {
    std::mutex mutex;
    std::map<Digest, std::weak_ptr<CachedKernel>> kernels;
    std::deque<std::shared_ptr<CachedKernel>> newest;
  };
  const auto delay = delay_forks();
  // The table is never destroyed, because the driver may be gone before exit unloads the kernels.
  static auto* const table = new Table;
  const Digest key = source.key();
  // This is declared before the lock, so that its kernel is unloaded after the lock is released.
  std::shared_ptr<CachedKernel> oldest;
  const std::lock_guard lock(table->mutex);
  if (std::shared_ptr<CachedKernel> known = table->kernels[key].lock()) {
    return known;
  }
  std::erase_if(table->kernels, [](const auto& item) { return item.second.expired(); });
  if (table->newest.size() == spare_kernels) {
    oldest = std::move(table->newest.front());
    table->newest.pop_front();
  }
  table->kernels[key] = table->newest.emplace_back(std::make_shared<CachedKernel>());
  return table->newest.back();
}

const CacheEntry& CachedKernel::obtain(Turn& turn) {
  const KernelSource& source = turn.source;
  const CacheSettings& settings = turn.settings;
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
  CompileBatch::note_if_open(source);
  return compile_anew(turn);
}

const CacheEntry& CachedKernel::compile_anew(Turn& turn) {
  const KernelSource& source = turn.source;
  if (environment().dump_source) {
    std::fputs(source.request.source.c_str(), stderr);
  }
  // A fork need not wait for the CPU's compiler, which is another process. A GPU's compiler is a
  // library, and holds locks that the child would need.
  if (source.compiler->makes_cpu_code) {
    turn.fork_delay.unlock();
  }
  Binary binary;
  try {
    binary = source.compiler->compile(
        source.request.is_for_debugging
            ? with_kept_sources(*source.user, source.request,
                                text_of("{}-{:.8}", source.symbol, source.key().text()))
            : source.request);
  } catch (const CompileError& error) {
    throw_compile_failure(*source.user, error.log());
  }
  turn.fork_delay = delay_forks();
  ++compiles;
  const CacheEntry& entry = entry_.emplace(CacheEntry{
      source.key(), installed_compiler(*source.compiler).value_or(Digest{}), std::move(binary)});
  was_compiled_here_ = true;
  kept_in_.clear();
  keep_on_disk(turn, entry);
  return entry;
}

void CachedKernel::keep_on_disk(const Turn& turn, const CacheEntry& entry) {
  const CacheSettings& settings = turn.settings;
  if (!has_cache_folder(settings) || kept_in_ == settings.folder) {
    return;
  }
  CacheFolder folder(settings.folder, Mode::create, turn.source.compiler->makes_cpu_code);
  if (folder.store(entry)) {
    kept_in_ = settings.folder;
    if (is_turn_to_trim(entry, settings.max_bytes)) {
      folder.trim_to(settings.max_bytes);
    }
  }
}

const CacheEntry& CachedKernel::load_on(Turn& turn, const Device& device, const Loader& load,
                                        const void*& handle) {
  const CacheEntry* entry = &obtain(turn);
  for (const auto& [owner, known] : loaded_) {
    if (owner == device) {
      handle = known.get();
      return *entry;
    }
  }
  try {
    loaded_.emplace_back(device, load(entry->binary));
  } catch (const BackendError&) {
    if (was_compiled_here_ || !turn.settings.allow_compiles ||
        !installed_compiler(*turn.source.compiler)) {
      throw;
    }
    entry = &compile_anew(turn);
    loaded_.emplace_back(device, load(entry->binary));
  }
  handle = loaded_.back().second.get();
  return *entry;
}

CachedKernel::Handle CachedKernel::load(const KernelSource& source, const Device& device,
                                        const Loader& load, const Reader& read) {
  Turn turn(source);
  const void* handle = nullptr;
  const CacheEntry& entry = turn.kernel->load_on(turn, device, load, handle);
  if (read) {
    read(entry.binary);
  }
  return {turn.kernel, handle};
}

CacheEntry CachedKernel::compile(const KernelSource& source) {
  Turn turn(source);
  const CacheEntry& entry = turn.kernel->obtain(turn);
  turn.kernel->keep_on_disk(turn, entry);
  return entry;
}

void count_memory_hit() {
  memory_hits.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace weft::detail

weft::CacheCounters weft::cache_counters() {
  return {detail::compiles, detail::memory_hits, detail::disk_hits};
}
