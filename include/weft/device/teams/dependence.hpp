// What a kernel does for programmatic dependent launch.
#pragma once

#include "weft/device/vendors/vendor.hpp"

namespace weft::detail {

// NOLINTNEXTLINE(performance-enum-size): a kernel reads a whole word in one instruction.
enum class Dependence : u32 { none, waits, waits_and_admits };

/// Admitting the next kernel slows the rate at which blocks start (on an H200, to one in 1.2 ns),
/// and saves only a fixed time. So only small grids do it.
WEFT_INLINE constexpr Dependence dependence_of(bool is_dependent, u32 blocks) {
  if (!is_dependent) {
    return Dependence::none;
  }
  return blocks <= 2048 ? Dependence::waits_and_admits : Dependence::waits;
}

#if WEFT_HAS_GPU_COMPILER
/// A kernel must call this before any access to global memory.
WEFT_DEVICE void honour(Dependence dependence) {
  if (dependence != Dependence::none) {
    await_earlier_kernel();
    if (dependence == Dependence::waits_and_admits) {
      admit_next_kernel();
    }
  }
}
#endif

}  // namespace weft::detail
