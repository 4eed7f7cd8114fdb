#pragma once

#include <string>
#include <string_view>

#include "kernels/map/plan.hpp"

namespace weft::detail {

/// `function` describes what is run, such as "leaky<f32>".
std::string explain_map(std::string_view function, const Problem& problem, const MapPlan& plan,
                        const Target& target);

}  // namespace weft::detail
