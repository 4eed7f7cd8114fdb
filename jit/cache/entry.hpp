// One compiled kernel as a file. docs/cache.md has the format.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jit/cache/digest.hpp"
#include "jit/compiler.hpp"

namespace weft::detail {

struct CacheEntry {
  /// The digest of the source, the embedded headers, the options and the architecture.
  Digest kernel;
  /// The digest of the compiler's identity.
  Digest compiler;
  Binary binary;

  std::string encode() const;
  /// Returns nothing if the bytes are damaged, or are of an unknown version.
  static std::optional<CacheEntry> decode(std::string_view bytes);
};

std::string entry_name(const Digest& kernel, const Digest& compiler);

/// Returns whether `name` is that of a cache entry, finished or still being written.
bool is_cache_file(std::string_view name);

}  // namespace weft::detail
