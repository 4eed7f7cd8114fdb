#pragma once

#include <string>
#include <string_view>

#include "core/map_plan.hpp"

namespace weft::detail {

/// `function` describes what is run, such as "leaky<f32>".
std::string explain_map(std::string_view function, const MapProblem& problem, const MapPlan& plan,
                        const Target& target);

}  // namespace weft::detail
