// A stand-in for ROCm 7's libamdhip64.so, with two GPUs. It runs no kernel, but refuses whatever
// HIP's documentation forbids. It has no stream-ordered pool, so weft cannot come to depend on one.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <string>
#include <vector>

namespace hip_double {

/// GPU 0 is an MI300X and GPU 1 a Radeon RX 7900 XTX, but each has only this much memory.
inline constexpr std::size_t gpu_bytes = std::size_t{256} << 20;

/// What has happened on one GPU.
struct Tally {
  int launches = 0;
  std::size_t allocated_bytes = 0;
};
Tally tally_of(int device);

/// Returns the rules that have been broken since this was last called.
std::vector<std::string> take_broken_rules();

}  // namespace hip_double
