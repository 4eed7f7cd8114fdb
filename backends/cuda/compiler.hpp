#pragma once

#include "jit/compiler.hpp"

namespace weft::detail::cuda {

/// Through NVRTC, which is opened at the first call. Needs no GPU and no driver.
extern const Compiler compiler;

}  // namespace weft::detail::cuda
