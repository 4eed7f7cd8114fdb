#include "jit/cache/digest.hpp"

#include "core/support/text.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace weft::detail {

Digest Digest::of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {{hash.low64, hash.high64}};
}

std::string Digest::text() const {
  return text_of("{:016x}{:016x}", words[1], words[0]);
}

}  // namespace weft::detail
