// The process's compiled kernels. Each comes from memory, the shipped folder, the cache folder or
// the compiler, in that order.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "core/support/fork.hpp"
#include "jit/cache/entry.hpp"
#include "jit/user_source.hpp"
#include "weft/cache.hpp"
#include "weft/device.hpp"

namespace weft::detail {

/// Generated source, with all that is needed to compile it and to report its errors.
struct KernelSource {
  std::shared_ptr<const UserSource> user;
  CompileRequest request;
  const Compiler* compiler;
  /// The kernel's name, as profilers show it.
  std::string symbol;

  /// Returns a digest of everything that decides the code, except the compiler's release.
  Digest key() const;
};

/// Returns whether compiles are allowed, and the compiler is installed.
bool can_compile(const Compiler& compiler);

/// However many threads ask for a kernel, it is compiled once. A failure is not remembered. It
/// stays in memory while anything holds it, and for a while after, in case its function is made
/// again.
class CachedKernel {
 public:
  /// The kernel's handle on one device. Its last copy unloads it.
  using Handle = std::shared_ptr<const void>;
  using Loader = std::function<Handle(const Binary&)>;
  using Reader = std::function<void(const Binary&)>;

  /// Returns the kernel's handle, calling `load` once for each device. If `load` refuses code from
  /// disk, that is compiled again. `read`, if it is given, is then called with the code.
  static Handle load(const KernelSource& source, const Device& device, const Loader& load,
                     const Reader& read = nullptr);

  /// Returns the kernel's code, and makes sure that the cache folder has it too.
  static CacheEntry compile(const KernelSource& source);

 private:
  /// One thread's exclusive use of a kernel.
  struct Turn {
    explicit Turn(const KernelSource& asked);

    const KernelSource& source;
    CacheSettings settings;
    std::shared_ptr<CachedKernel> kernel;
    std::lock_guard<ForkSafeMutex> lock;
    std::shared_lock<std::shared_mutex> fork_delay;
  };

  static std::shared_ptr<CachedKernel> of(const KernelSource& source);

  const CacheEntry& load_on(Turn& turn, const Device& device, const Loader& load,
                            const void*& handle);
  const CacheEntry& obtain(Turn& turn);
  const CacheEntry& compile_anew(Turn& turn);
  void keep_on_disk(const Turn& turn, const CacheEntry& entry);

  ForkSafeMutex mutex_;
  std::optional<CacheEntry> entry_;
  bool was_compiled_here_ = false;
  /// The cache folder that is known to have the entry.
  std::string kept_in_;
  std::vector<std::pair<Device, Handle>> loaded_;
};

/// Counts a hit for a caller that remembered the kernel itself, and did not ask the cache.
void count_memory_hit();

}  // namespace weft::detail
