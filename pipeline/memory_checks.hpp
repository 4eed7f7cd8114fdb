// The checks that concern all of a call's memory at once, whatever its family.
#pragma once

#include "pipeline/work.hpp"

namespace weft::detail {

/// Refuses the caller's workspace unless it has the `needed` bytes, away from every operand.
void check_workspace(std::string_view name, const Request& request, std::size_t needed);

/// Refuses an operand or a workspace that the device is known not to reach. It asks the driver, so
/// it is for prepared calls and WEFT_SYNC only.
void check_pointers(std::string_view name, const Request& request, const Work& work);

}  // namespace weft::detail
