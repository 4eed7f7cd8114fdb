#pragma once

#include "jit/compiler.hpp"

namespace weft::detail::host {

/// Runs the system's C++ compiler, never through a shell, and gives a shared object.
extern const Compiler compiler;

/// The same, with the caller's own choice of dialect and code generation.
Binary compile_library(const std::string& source, std::vector<std::string> options);

}  // namespace weft::detail::host
