#pragma once

#include "jit/compiler.hpp"

namespace weft::detail::cuda {

/// Compiles with NVRTC, which is opened at the first call. It needs no GPU and no driver.
extern const Compiler compiler;

}  // namespace weft::detail::cuda
