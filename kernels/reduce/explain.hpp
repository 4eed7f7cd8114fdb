#pragma once

#include <string>
#include <string_view>

#include "kernels/reduce/launches.hpp"

namespace weft::detail {

/// `reducer` describes what is run, such as "sum<f32>".
std::string explain_reduce(std::string_view reducer, const ReduceProblem& problem,
                           const ReducePlan& plan, const Target& target);

/// The reduced axes, as the user numbers them.
std::string text_of_axes(const ReduceProblem& problem);

}  // namespace weft::detail
