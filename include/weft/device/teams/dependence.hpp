// What a kernel does for programmatic dependent launch.
#pragma once

#include "weft/device/vendors/vendor.hpp"

namespace weft::detail {

// NOLINTNEXTLINE(performance-enum-size): a kernel reads a whole word in one instruction.
enum class Dependence : u32 { waits, waits_and_admits };

/// Admitting the next kernel slows the rate at which blocks start (on an H200, to one in 1.2 ns),
/// and saves only a fixed time. So only small grids do it.
WEFT_INLINE constexpr Dependence dependence_of(bool is_dependent, u32 blocks) {
  return is_dependent && blocks <= 2048 ? Dependence::waits_and_admits : Dependence::waits;
}

#if WEFT_HAS_GPU_COMPILER
/// A kernel must call this before any access to global memory. It always waits, which costs nothing
/// unless it was started early, so the runtime may start any kernel early that it has compiled.
WEFT_DEVICE void honour(Dependence dependence) {
  await_earlier_kernel();
  if (dependence == Dependence::waits_and_admits) {
    admit_next_kernel();
  }
}
#endif

}  // namespace weft::detail
