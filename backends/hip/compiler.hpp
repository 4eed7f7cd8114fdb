#pragma once

#include "jit/compiler.hpp"

namespace weft::detail::hip {

/// Through hipRTC, which is opened at the first call. Needs no GPU and no driver.
Binary compile(const CompileRequest& request);

}  // namespace weft::detail::hip
