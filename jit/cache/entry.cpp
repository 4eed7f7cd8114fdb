#include "jit/cache/entry.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/support/text.hpp"

namespace weft::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array entry_magic = {'w', 'e', 'f', 't'};
constexpr std::uint32_t entry_version = 1;
constexpr std::string_view entry_suffix = ".weft";

/// A file has this header, then the binary, then a Digest of both.
struct EntryHeader {
  std::array<char, 4> magic;
  std::uint32_t version;
  std::uint64_t binary_bytes;
  Digest kernel;
  Digest compiler;
};
static_assert(sizeof(EntryHeader) == 48);

template <class T>
std::string_view bytes_of(const T* first, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(first), count * sizeof(T)};
}

}  // namespace

std::string CacheEntry::encode() const {
  const EntryHeader header{entry_magic, entry_version, binary.size(), kernel, compiler};
  std::string bytes(bytes_of(&header));
  bytes += bytes_of(binary.data(), binary.size());
  const Digest checksum = Digest::of(bytes);
  return bytes += bytes_of(&checksum);
}

std::optional<CacheEntry> CacheEntry::decode(std::string_view bytes) {
  EntryHeader header{};
  if (bytes.size() <= sizeof(header) + sizeof(Digest)) {
    return std::nullopt;
  }
  std::memcpy(&header, bytes.data(), sizeof(header));
  const std::string_view checked = bytes.substr(0, bytes.size() - sizeof(Digest));
  const Digest checksum = Digest::of(checked);
  const auto binary = std::as_bytes(std::span(checked).subspan(sizeof(header)));
  if (header.magic != entry_magic || header.version != entry_version ||
      header.binary_bytes != binary.size() || !bytes.ends_with(bytes_of(&checksum))) {
    return std::nullopt;
  }
  return CacheEntry{header.kernel, header.compiler, {binary.begin(), binary.end()}};
}

std::string entry_name(const Digest& kernel, const Digest& compiler) {
  return text_of("{}-{}{}", kernel.text(), compiler.text(), entry_suffix);
}

bool is_cache_file(std::string_view name) {
  constexpr std::size_t stem_length = 65;
  return name.find_first_not_of("0123456789abcdef-") == stem_length &&
         name.substr(stem_length).starts_with(entry_suffix);
}

}  // namespace weft::detail
