#include "tests/fuzz/parsers.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/support/environment.hpp"
#include "jit/cache/entry.hpp"
#include "weft/weft.hpp"

namespace test::fuzz {
namespace {

using weft::detail::CacheEntry;
using weft::detail::Digest;

void require(bool holds, const char* promise) {
  if (!holds) {
    throw std::logic_error(promise);
  }
}

template <class Work>
bool is_accepted(Work work) {
  try {
    work();
    return true;
  } catch (const weft::ArgumentError&) {
    return false;
  }
}

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

/// A mutation would never get past the checksum, so the right one is added.
bool parse_cache_entry(std::string_view bytes) {
  static_cast<void>(weft::detail::is_cache_file(bytes));
  static_cast<void>(CacheEntry::decode(bytes));
  const std::string file = std::string(bytes) + bytes_of(Digest::of(bytes));
  const std::optional<CacheEntry> entry = CacheEntry::decode(file);
  require(!entry || entry->encode() == file, "an entry is written as it was read");
  return entry.has_value();
}

std::string entry_seed() {
  const std::string file =
      CacheEntry{Digest::of("a"), Digest::of("b"), weft::detail::Binary(40)}.encode();
  return file.substr(0, file.size() - sizeof(Digest));
}

bool parse_target(std::string_view bytes) {
  return is_accepted([&] {
    const std::string name = weft::Target::parse(bytes).architecture;
    require(weft::Target::parse(name).architecture == name, "a target's own name gives it again");
    require(name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_:+-") == std::string::npos,
            "a target's name is safe among a compiler's options");
  });
}

/// A line for each variable, in the order in which they are asked for.
bool parse_environment(std::string_view bytes) {
  return is_accepted([&] {
    const auto next_line = [&](const char* /*name*/) {
      const std::string line(bytes.substr(0, bytes.find('\n')));
      bytes.remove_prefix(std::min(bytes.size(), line.size() + 1));
      return line;
    };
    weft::detail::read_environment(next_line);
  });
}

struct Descriptor {
  std::uint64_t address;
  std::uint64_t byte_offset;
  std::array<std::int64_t, 4> shape;
  std::array<std::int64_t, 4> strides;
  std::int8_t rank;
  std::uint8_t device_type;
  std::uint8_t type_code;
  std::uint8_t bits;
  std::uint8_t lanes;
  std::uint8_t has_strides;
  std::uint16_t flags;
};

weft::View view_of(const Descriptor& given) {
  std::array<std::int64_t, weft::detail::max_rank> shape{};
  std::array<std::int64_t, weft::detail::max_rank> strides{};
  shape.fill(1);
  std::ranges::copy(given.shape, shape.begin());
  std::ranges::copy(given.strides, strides.begin());
  // NOLINTNEXTLINE(performance-no-int-to-ptr): plans read no memory.
  void* const data = reinterpret_cast<void*>(given.address);
  return weft::detail::view_of_dlpack(
      {data, given.byte_offset, given.device_type, 1 << 20, given.type_code, given.bits,
       given.lanes, given.rank, shape.data(), given.has_strides != 0 ? strides.data() : nullptr,
       given.flags});
}

/// Two descriptors, whose views then go through each planner for each vendor.
bool parse_dlpack(std::string_view bytes) {
  static const weft::JitMap copy("f", "template <class T> T f(T x) { return x; }");
  static const weft::JitReduce sum("sum");
  static const weft::Fusion centre(
      [](const weft::Value& x) { return x - mean(x, weft::axes(-1), weft::keep_dims); });
  std::array<Descriptor, 2> given{};
  std::copy_n(bytes.begin(), std::min(bytes.size(), sizeof(given)),
              reinterpret_cast<char*>(given.data()));
  bool is_planned = false;
  for (Descriptor& descriptor : given) {
    // Whether a GPU can be opened is no matter of parsing.
    descriptor.device_type =
        descriptor.device_type == 2 || descriptor.device_type == 10 ? 1 : descriptor.device_type;
  }
  for (const char* name : {"host", "sm_90", "gfx942"}) {
    const weft::Target target = weft::Target::parse(name);
    const auto plans = [&](const auto& function, const auto&... axes) {
      return is_accepted([&] {
        const weft::View output = view_of(given[0]);
        const weft::View reduced = sizeof...(axes) == 0 ? output : output.select(0, 0);
        function.plan(target, weft::out(reduced), weft::in(view_of(given[1])), axes...).explain();
      });
    };
    is_planned = plans(copy);
    plans(sum, weft::axes(0));
    plans(centre);
  }
  return is_planned;
}

std::string dlpack_seed(std::int64_t rows, std::array<std::int64_t, 4> strides) {
  const Descriptor output{1ULL << 32, 0, {rows, 3, 1, 1000}, {}, 4, 1, 2, 32, 1, 0, 0};
  const Descriptor input{1ULL << 62, 64, output.shape, strides, 4, 1, 4, 16, 1, 1, 1};
  return bytes_of(output) + bytes_of(input);
}

}  // namespace

const std::vector<Parser>& parsers() {
  static const std::vector<Parser> all = {
      {"CacheEntries", parse_cache_entry, {entry_seed()}},
      {"TargetNames", parse_target, {"sm_90a", "gfx942:sramecc+:xnack-", "gfx1201", "host"}},
      {"EnvironmentValues",
       parse_environment,
       {"plan, ir,source\n1\n0\nc++\n\n\n/cache\n\n0\n65536"}},
      {"DlpackDescriptors",
       parse_dlpack,
       {dlpack_seed(500, {1, 500, 0, 1500}), dlpack_seed(1 << 20, {-3000, 1000, 7, 1}),
        dlpack_seed(2, {0, 0, 0, 0})}},
  };
  return all;
}

}  // namespace test::fuzz
