#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weft/dtype.hpp"

namespace weft {

/// Says who makes a device, and so which compiler serves it.
enum class Vendor : std::uint8_t { cpu, nvidia, amd };

/// The figures that size a GPU kernel. A lambda's prebuilt kernels have fixed vectors, so they
/// follow only `non_temporal`, `tile_bytes`, and counts of threads up to 256.
struct Tuning {
  /// The threads in a block: a multiple of the wave size, up to 1,024.
  int block_threads = 256;
  /// The input bytes that a thread asks for before it waits, up to 256.
  int thread_bytes = 32;
  /// The most bytes of one operand in one vector, a power of two up to 64.
  int vector_bytes = 32;
  /// Marks vectors that are used once as not worth caching, on gfx942 and gfx950.
  bool non_temporal = false;
  /// The threads in a block, for a map that goes through tiles in shared memory.
  int tile_threads = 256;
  /// The most bytes of shared memory for one tile, from 256 to 49,152. A map that moves less than
  /// 32 times this does not use tiles.
  int tile_bytes = 16384;
};

/// Describes a device for planning. The device need not be present.
struct Target {
  /// Returns the target called `name`: "host" for this machine's CPU, or a GPU architecture such as
  /// "sm_90" or "gfx942:sramecc+:xnack-". Needs no GPU.
  static Target parse(std::string_view name);

  Vendor vendor = Vendor::cpu;
  std::string architecture;
  int wave_size = 1;
  int compute_units = 1;
  Tuning tuning;
  /// The most shared memory that weft gives a block, and the most blocks that it puts in a cluster.
  int shared_bytes = 48 << 10;
  int cluster_blocks = 1;
  /// The most bytes of a kernel's arguments, which decide how many sets of a list one launch takes.
  int argument_bytes = 4096;
  /// The 8-bit floats that the device's matrix units and its vendor's libraries take.
  DType native_e4m3 = DType::e4m3fn;
  DType native_e5m2 = DType::e5m2;
};

}  // namespace weft
