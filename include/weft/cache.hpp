// Where kernels from source text are kept between processes.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "weft/plan.hpp"

namespace weft {

/// They start as the environment sets them.
struct CacheSettings {
  /// Made at need, private to the user. Empty for no cache on disk.
  std::string folder;
  /// Past this, the least recently used kernels leave `folder`.
  std::uint64_t max_bytes = std::uint64_t{256} << 20;
  /// What `warm_up` filled. It is read first and never written, and needs no compiler installed.
  std::string shipped_folder;
  /// If false, a call whose kernel is in no cache throws a CompileError.
  bool allow_compiles = true;
};

CacheSettings cache_settings();
/// For the whole process. Kernels that are already in memory stay there.
void set_cache_settings(const CacheSettings& settings);

/// How often this process has asked for a kernel, by where it came from. A Launch asks once.
struct CacheCounters {
  std::int64_t compiles;
  std::int64_t memory_hits;
  std::int64_t disk_hits;
};

CacheCounters cache_counters();

/// Puts in `folder` the kernels of `plan_for(extent)` for the extents from `first` to `last`, and
/// returns how many there are. Needs the target's compiler, but no GPU.
int warm_up(const std::string& folder, std::int64_t first, std::int64_t last,
            const std::function<Plan(std::int64_t)>& plan_for);

}  // namespace weft
