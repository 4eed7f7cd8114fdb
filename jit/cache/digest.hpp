#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail {

/// A 128-bit XXH3 hash, with the low word first.
struct Digest {
  static Digest of(std::string_view bytes);

  /// Returns the hash as 32 hexadecimal digits.
  std::string text() const;

  friend auto operator<=>(const Digest&, const Digest&) = default;

  std::array<std::uint64_t, 2> words;
};

}  // namespace weft::detail
