// NVIDIA's architectures and their tuning.
#include "backends/cuda/backend.hpp"

#include <array>
#include <charconv>

#include "weft/device/operands/arguments.hpp"

namespace weft::detail::cuda {
namespace {

constexpr std::string_view prefix = "sm_";

struct Generation {
  int first_architecture;
  /// The count for the generation's largest GPU. A device that is present reports its own.
  int compute_units;
  Tuning tuning;
  int cluster_blocks;
};

// Only sm_90 is measured: rows on an H200 and an H100, and tiles on an H100, where five blocks of
// 44.5 KiB fill an SM. The others take its figures, except that sm_100 keeps twice the bytes in
// flight for its twice as fast memory.
constexpr Tuning hopper{.block_threads = 128,
                        .thread_bytes = 32,
                        .vector_bytes = 32,
                        .tile_threads = 256,
                        .tile_bytes = 89 << 9};
constexpr Tuning blackwell{.block_threads = 128,
                           .thread_bytes = 64,
                           .vector_bytes = 32,
                           .tile_threads = 256,
                           .tile_bytes = 89 << 9};

constexpr std::array generations = {
    Generation{120, 170, hopper, 8}, Generation{100, 148, blackwell, 16},
    Generation{90, 132, hopper, 16}, Generation{80, 108, hopper, 1},
    Generation{70, 80, hopper, 1},
};

}  // namespace

int architecture_number(std::string_view name) {
  int number = 0;
  if (name.starts_with(prefix)) {
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
  }
  return number;
}

std::optional<Target> parse_target(std::string_view name) {
  const int number = architecture_number(name);
  const std::string plain = std::string(prefix) + std::to_string(number);
  if (name != plain && name != plain + 'a' && name != plain + 'f') {
    return std::nullopt;
  }
  for (const Generation& generation : generations) {
    if (number >= generation.first_architecture) {
      // NVRTC 12.0 has neither large arguments nor the stores that a cluster's blocks send.
      const bool is_limited = nvrtc_is_at_most_12(0);
      // Every GPU from sm_80 on has 96 KiB for a block, and the larger ones hold two such blocks.
      return Target{Vendor::nvidia,
                    std::string(name),
                    32,
                    generation.compute_units,
                    generation.tuning,
                    (number >= 80 ? 96 : 64) << 10,
                    is_limited ? 1 : generation.cluster_blocks,
                    is_limited ? max_argument_bytes : large_argument_bytes};
    }
  }
  return std::nullopt;
}

}  // namespace weft::detail::cuda
