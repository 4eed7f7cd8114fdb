#pragma once

#include "jit/compiler.hpp"

namespace weft::detail::hip {

/// Through hipRTC, which is opened at the first call. Needs no GPU and no driver.
extern const Compiler compiler;

}  // namespace weft::detail::hip
