#pragma once

#include <string_view>

#include "backends/runtime.hpp"
#include "weft/stream.hpp"

namespace weft::detail {

/// Refuses a tensor that the device is known not to reach.
void check_pointers(std::string_view call, const Device& device, const Problem& problem);
[[noreturn]] void refuse_unreachable(std::string_view call, std::string_view operand, u64 address,
                                     const Device& device);
void check_workspace_is_reached(std::string_view call, Workspace given, const Device& device);

/// After a call's launches, for WEFT_SYNC.
void wait_if_asked(const Stream& stream);

/// Hands a planned map to its device, with the checks that the environment asks for.
void run_map(std::string_view call, const Stream& stream, const Problem& problem,
             const MapPlan& plan, MapCode code);

}  // namespace weft::detail
