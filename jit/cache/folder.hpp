// A folder of cache entries, which any number of processes may share with no lock.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "core/support/pinned.hpp"
#include "jit/cache/entry.hpp"

namespace weft::detail {

/// A fault of the folder never throws. It makes a lookup miss or a store fail, and sets `fault()`.
class CacheFolder : Pinned {
 public:
  enum class Mode : std::uint8_t { read_only, use, create };

  /// CPU code is kept only where no one but the user and root can write. If others can write to
  /// `path`, it is kept in a private folder inside `path`.
  CacheFolder(const std::string& path, Mode mode, bool for_cpu_code);
  ~CacheFolder();

  /// Finds an entry and, unless read-only, marks it as used. Without `compiler`, any one will do.
  std::optional<CacheEntry> find(const Digest& kernel, const std::optional<Digest>& compiler);

  /// Writes an entry, and returns whether it could. Others see the whole entry or none of it.
  bool store(const CacheEntry& entry);

  /// Removes the least recently used entries until the rest fit. Leaves other files alone.
  void trim_to(std::uint64_t max_bytes) const;

  /// Returns the last reason why the folder or an entry in it could not be used.
  const std::string& fault() const { return fault_; }

 private:
  std::optional<CacheEntry> read(const std::string& name);
  bool may_load_from(int descriptor);
  void note_system_error();

  /// Descriptors of the folder that was named, of the private one inside it, and of the one in use.
  int top_ = -1;
  int inner_ = -1;
  int folder_ = -1;
  Mode mode_;
  bool for_cpu_code_;
  std::string fault_;
};

/// Returns whether to trim a folder after `entry` is stored in it. A trim looks at every file, and
/// in a full folder of the default size that takes as long as a compile. So where the limit holds
/// thousands of such entries, only one in several trims, and the digest says which.
bool is_turn_to_trim(const CacheEntry& entry, std::uint64_t max_bytes);

}  // namespace weft::detail
