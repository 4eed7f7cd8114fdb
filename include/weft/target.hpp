#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weft/dtype.hpp"

namespace weft {

enum class Vendor : std::uint8_t { cpu, nvidia, amd };

/// The figures that size a GPU kernel. A lambda's kernels fix their vectors when they are compiled,
/// and take only `non_temporal`, `tile_bytes`, and counts of threads up to 256.
struct Tuning {
  /// A multiple of the wave size, up to 1,024.
  int block_threads = 256;
  /// The input bytes that a thread asks for before it waits, up to 256.
  int thread_bytes = 32;
  /// The most bytes of one operand in one vector, a power of two up to 64.
  int vector_bytes = 32;
  /// Marks vectors that are used once as not worth caching, on gfx942 and gfx950.
  bool non_temporal = false;
  /// As `block_threads`, for a map that goes through tiles in shared memory.
  int tile_threads = 256;
  /// The most shared memory for one tile, from 256 to 49,152. A map of less than 32 times this
  /// takes no tiles.
  int tile_bytes = 16384;
};

/// All that planning knows of a device.
struct Target {
  /// "host" for this machine's CPU, or a GPU architecture such as "sm_90" or
  /// "gfx942:sramecc+:xnack-". Needs no GPU.
  static Target parse(std::string_view name);

  Vendor vendor = Vendor::cpu;
  std::string architecture;
  int wave_size = 1;
  int compute_units = 1;
  Tuning tuning;
  /// The most shared memory that weft gives a block, and the most blocks that it makes a cluster.
  int shared_bytes = 48 << 10;
  int cluster_blocks = 1;
  /// The most bytes of a kernel's arguments, which decide how many sets of a list one launch takes.
  int argument_bytes = 4096;
  /// The 8-bit floats that its matrix units and the vendor's libraries take.
  DType native_e4m3 = DType::e4m3fn;
  DType native_e5m2 = DType::e5m2;
};

}  // namespace weft
