#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::detail {

/// XXH3's 128 bits, the low word first.
struct Digest {
  static Digest of(std::string_view bytes);

  /// 32 hexadecimal digits.
  std::string text() const;

  friend auto operator<=>(const Digest&, const Digest&) = default;

  std::array<std::uint64_t, 2> words;
};

}  // namespace weft::detail
