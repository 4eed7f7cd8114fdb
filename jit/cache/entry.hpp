// One compiled kernel as a file. docs/cache.md has the format.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jit/cache/digest.hpp"
#include "jit/compiler.hpp"

namespace weft::detail {

struct CacheEntry {
  /// Of the source, the embedded headers, the options and the architecture.
  Digest kernel;
  /// Of the compiler's identity.
  Digest compiler;
  Binary binary;

  std::string encode() const;
  /// Nothing if the bytes are damaged, or of a version that is not known.
  static std::optional<CacheEntry> decode(std::string_view bytes);
};

std::string entry_name(const Digest& kernel, const Digest& compiler);

/// Whether weft made a file of this name: an entry, or one that is still being written.
bool is_cache_file(std::string_view name);

}  // namespace weft::detail
