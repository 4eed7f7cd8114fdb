// AMD's architectures and their tuning. None of these figures has been measured.
#include "backends/hip/backend.hpp"

#include <algorithm>
#include <array>
#include <string>

namespace weft::detail::hip {
namespace {

// 256 threads are what PyTorch uses on ROCm. So are 16-byte vectors, which the planner gives every
// target: 16, 8 or 4 elements of one, two or four bytes. Tiles keep the default of 16 KiB, so that
// four blocks share the 64 KiB of a compute unit.
constexpr Tuning usual{.block_threads = 256, .thread_bytes = 32, .vector_bytes = 32};
// On gfx942 PyTorch gives a thread 16 elements and loads them non-temporally. 64 bytes are that
// many of two 16-bit inputs, or of one float.
constexpr Tuning streaming{
    .block_threads = 256, .thread_bytes = 64, .vector_bytes = 32, .non_temporal = true};

struct Family {
  std::string_view prefix;
  int wave_size;
  /// The count for the family's largest GPU, from AMD's specifications. A device reports its own.
  int compute_units;
  Tuning tuning;
};

/// The first family whose prefix matches is used.
constexpr std::array families = {
    Family{"gfx95", 64, 256, streaming}, Family{"gfx94", 64, 304, streaming},
    Family{"gfx9", 64, 110, usual},      Family{"gfx10", 32, 80, usual},
    Family{"gfx11", 32, 96, usual},      Family{"gfx12", 32, 64, usual},
};

bool is_hex_digit(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
}

std::optional<std::string> ordered_features(std::string features) {
  std::string ordered;
  for (const std::string feature : {":sramecc", ":xnack"}) {
    for (const std::string& setting : {feature + '+', feature + '-'}) {
      if (const std::size_t found = features.find(setting); found != std::string::npos) {
        ordered += setting;
        features.replace(found, setting.size(), 1, ' ');
        break;
      }
    }
  }
  return features.find_first_not_of(' ') == std::string::npos ? std::optional(ordered)
                                                              : std::nullopt;
}

}  // namespace

std::optional<Target> parse_target(std::string_view name) {
  const std::string_view processor = name.substr(0, name.find(':'));
  const std::optional<std::string> features =
      ordered_features(std::string(name.substr(processor.size())));
  for (const Family& family : families) {
    // The last two digits are the minor version and the stepping.
    const std::size_t length = family.prefix.starts_with("gfx9") ? 6 : 7;
    if (features && processor.starts_with(family.prefix) && processor.size() == length &&
        std::all_of(processor.end() - 2, processor.end(), is_hex_digit)) {
      Target target{Vendor::amd,      std::string(processor) + *features,
                    family.wave_size, family.compute_units,
                    family.tuning,    (processor == "gfx950" ? 160 : 64) << 10};
      if (family.prefix == "gfx94") {
        target.native_e4m3 = DType::e4m3fnuz;
        target.native_e5m2 = DType::e5m2fnuz;
      }
      return target;
    }
  }
  return std::nullopt;
}

}  // namespace weft::detail::hip
