#pragma once

#include "weft/target.hpp"

namespace weft::detail::host {

/// Returns this machine's CPU. On x86-64 its architecture is its level, as -march spells it.
const Target& target();

}  // namespace weft::detail::host
