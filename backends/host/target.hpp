#pragma once

#include "weft/target.hpp"

namespace weft::detail::host {

/// This machine's CPU. On x86-64 its architecture is the level that it supports, as -march has it.
const Target& target();

}  // namespace weft::detail::host
