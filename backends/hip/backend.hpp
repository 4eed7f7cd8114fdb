#pragma once

#include <optional>
#include <string_view>

#include "jit/compiler.hpp"
#include "weft/target.hpp"

namespace weft::detail::hip {

/// Returns a typical GPU of the architecture `name`, such as "gfx942:sramecc+:xnack-", if that is
/// AMD's. The features are put in their standard order.
std::optional<Target> parse_target(std::string_view name);

/// Compiles with hipRTC, which is opened at the first call. It needs no GPU and no driver.
extern const Compiler compiler;

}  // namespace weft::detail::hip
