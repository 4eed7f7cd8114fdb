// The cache that keeps kernels compiled from source text between processes.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "weft/plan.hpp"

namespace weft {

/// Says where compiled kernels are kept. The first values come from the environment.
struct CacheSettings {
  /// The cache's folder, which is made private to the user. If empty, nothing is kept on disk.
  std::string folder;
  /// When `folder` holds more than this, the least recently used kernels are removed.
  std::uint64_t max_bytes = std::uint64_t{256} << 20;
  /// A read-only folder that `warm_up` filled. It is searched first, and needs no compiler.
  std::string shipped_folder;
  /// If false, a call whose kernel is in no cache throws a CompileError.
  bool allow_compiles = true;
};

/// Returns the settings that are in force.
CacheSettings cache_settings();
/// Changes the settings for the whole process. Kernels that are already in memory stay there.
void set_cache_settings(const CacheSettings& settings);

/// Counts this process's requests for kernels, by where each came from. A Launch asks only once.
struct CacheCounters {
  std::int64_t compiles;
  std::int64_t memory_hits;
  std::int64_t disk_hits;
};

/// Returns the counts so far.
CacheCounters cache_counters();

/// Puts in `folder` the kernels of `plan_for(extent)` for the extents from `first` to `last`, and
/// returns how many there are. Needs the target's compiler, but no GPU.
int warm_up(const std::string& folder, std::int64_t first, std::int64_t last,
            const std::function<Plan(std::int64_t)>& plan_for);

}  // namespace weft
