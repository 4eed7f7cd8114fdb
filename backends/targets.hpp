#pragma once

#include "jit/compiler.hpp"

namespace weft::detail {

/// Every build has every compiler, whichever runtime it has.
const Compiler& compiler_for(const Target& target);

}  // namespace weft::detail
