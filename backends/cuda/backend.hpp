#pragma once

#include <optional>
#include <string_view>

#include "jit/compiler.hpp"
#include "weft/target.hpp"

namespace weft::detail::cuda {

/// Returns a typical GPU of the architecture `name`, such as "sm_90a", if that is NVIDIA's.
std::optional<Target> parse_target(std::string_view name);

/// Returns 90 for "sm_90a", and 0 for a name that is not NVIDIA's.
int architecture_number(std::string_view name);

/// Returns whether the NVRTC that would compile is of CUDA 12, up to 12.`minor`. This does not open
/// it.
bool nvrtc_is_at_most_12(int minor);

/// Compiles with NVRTC, which is opened at the first call. It needs no GPU and no driver.
extern const Compiler compiler;

}  // namespace weft::detail::cuda
