#pragma once

#include "jit/compiler.hpp"
#include "weft/target.hpp"

namespace weft::detail::host {

/// Returns this machine's CPU. On x86-64 its architecture is its level, as -march spells it.
const Target& target();

/// Runs the system's C++ compiler, never through a shell, and gives a shared object.
extern const Compiler compiler;

/// Compiles a shared object as `compiler` does, but with the caller's own options.
Binary compile_library(const std::string& source, std::vector<std::string> options);

}  // namespace weft::detail::host
