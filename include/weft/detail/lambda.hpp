// What the library is told of a function that was compiled with the user's program.
#pragma once

#include <span>

#include "weft/device/map_loop.hpp"
#include "weft/device/operand_policies.hpp"
#include "weft/operands.hpp"
#include "weft/options.hpp"
#include "weft/plan.hpp"
#include "weft/stream.hpp"

namespace weft::detail {

inline constexpr int lambda_block_threads = 256;
/// Past this, a slot takes so many registers that too few threads stay resident.
inline constexpr int max_slot_bytes = 256;

struct Grid {
  u32 blocks;
  u32 threads;
};

/// Launches through the user's own copy of the vendor's runtime, the only one that knows the
/// kernel. Returns null, or the text of an error.
using GpuLauncher = const char* (*)(Grid grid, void* stream, void** parameters);

struct LambdaKernel {
  int vector;
  int unroll;
  int rank;
  /// Only the general kernel has 64-bit offsets.
  bool is_general;
  bool serves_strided;
  /// The stored dtypes that it serves, for each operand.
  const DTypeSet* dtypes;
  /// Null without a GPU compiler.
  GpuLauncher launch;
};

struct Lambda {
  int outputs;
  /// With the index, which comes first.
  int parameters;
  bool indexed;
  HostKernel host;
  /// The fastest first. The last serves every dtype.
  std::span<const LambdaKernel> gpu;
};

void run_lambda(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                const Lambda& lambda, const void* function, const Options& options);

Plan plan_lambda(const Target& target, const Outputs& outputs, const Inputs& inputs,
                 const Lambda& lambda, const Options& options);

}  // namespace weft::detail
