#pragma once

#include "jit/compiler.hpp"

namespace weft::detail::host {

/// Runs the system's C++ compiler, never through a shell, and returns a shared object.
Binary compile(const CompileRequest& request);

}  // namespace weft::detail::host
