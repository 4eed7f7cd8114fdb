// What the library is told of a function that was compiled with the user's program.
#pragma once

#include <memory>
#include <span>

#include "weft/detail/lambda_body.hpp"
#include "weft/device/map/loop.hpp"
#include "weft/device/operands/policies.hpp"
#include "weft/launch.hpp"
#include "weft/operands.hpp"
#include "weft/options.hpp"
#include "weft/plan.hpp"
#include "weft/stream.hpp"

namespace weft::detail {

inline constexpr int lambda_block_threads = 256;

/// The sizes of a slot's operands, for one element.
struct SlotBytes {
  int widest_output = 1;
  int widest = 1;
  int total = 0;

  constexpr void add(int size, bool is_output) {
    widest_output = is_output && size > widest_output ? size : widest_output;
    widest = size > widest ? size : widest;
    total += size;
  }

  /// Gives the widest output one full access. Two for each thread would each fill half a sector.
  constexpr int longest_vector(int max_operand_bytes) const {
    return shortened(widest_access / widest_output, max_operand_bytes);
  }

  constexpr int shortened(int vector, int max_operand_bytes) const {
    // Past this, a slot takes so many registers that too few threads stay resident.
    constexpr int max_slot_bytes = 256;
    while (vector > 1 && (vector * widest > max_operand_bytes || vector * total > max_slot_bytes)) {
      vector /= 2;
    }
    return vector;
  }
};

struct Grid {
  u32 blocks;
  u32 threads;
  u32 shared_bytes = 0;
  bool dependent = false;
  /// Only a compiled kernel may have more than one.
  u32 cluster_blocks = 1;
};

/// Launches through the user's own copy of the vendor's runtime, the only one that knows the
/// kernel. Returns null, or the text of an error. With no blocks it only loads the kernel, and may
/// set `parameters[0]` to a handle that serves like one from `Runtime::load`.
using GpuLauncher = const char* (*)(Grid grid, void* stream, void** parameters);

/// A tile kernel has only `is_general`, `dtypes` and `launch`.
struct PrebuiltKernel {
  int vector;
  int unroll;
  int rank;
  /// It serves every dtype, and has 64-bit offsets.
  bool is_general;
  /// Such a kernel can also peel.
  bool serves_strided;
  /// The stored dtypes that it serves, for each operand.
  const DTypeSet* dtypes;
  /// Null without a GPU compiler.
  GpuLauncher launch;
  /// The most that it takes.
  int selectors = 0;
  /// Of its first parameter, for a kernel with a table of rows.
  int list_bytes = 0;
};

struct Lambda {
  int outputs;
  /// With the index, which comes first.
  int parameters;
  const ParameterKind* kinds;
  bool takes_position;
  HostKernel host;
  /// In each, the fastest is first and the last serves every dtype. The last two may be empty.
  std::span<const PrebuiltKernel> rows;
  std::span<const PrebuiltKernel> tiles;
  std::span<const PrebuiltKernel> lists;
};

void run_lambda(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                const Lambda& lambda, const void* function, const Options& options);

Launch prepare_lambda(const Device& device, const Outputs& outputs, const Inputs& inputs,
                      const Lambda& lambda, std::shared_ptr<const void> function,
                      const Options& options);

Plan plan_lambda(const Target& target, const Outputs& outputs, const Inputs& inputs,
                 const Lambda& lambda, const Options& options);

}  // namespace weft::detail
