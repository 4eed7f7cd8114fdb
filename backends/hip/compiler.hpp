#pragma once

#include "jit/compiler.hpp"

namespace weft::detail::hip {

/// Compiles with hipRTC, which is opened at the first call. It needs no GPU and no driver.
extern const Compiler compiler;

}  // namespace weft::detail::hip
