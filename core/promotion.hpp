// The type that a call computes in, and the checks on values that convert to it.
#pragma once

#include <optional>
#include <string_view>

#include "core/problem.hpp"

namespace weft::detail {

/// The float that an integer or a bool becomes in a call: f64 if a float input tensor has that
/// precision or, with no float input tensor, if an output has. Otherwise it is f32.
DType float_for_integers(const Problem& problem);
DType float_for_integers(const Outputs& outputs, const Inputs& inputs);

/// With a scalar of that kind, which sets the kind but not the width. An integer `type` that must
/// become a float becomes `usual_float`.
DType raise_to_kind(DType type, Kind kind, DType usual_float);

/// The value of a scalar, or its real part. A long double holds that of every dtype exactly.
long double value_of_scalar(DType dtype, const Payload& payload);

/// The digits of `value`, if `type` is an integer type that does not hold it exactly.
std::optional<std::string> misfit(long double value, DType type);

/// Of the operands it reads only their dtypes and uses.
DType promoted_type(std::string_view call, const Problem& problem);

/// The type of a call to source text, whose compute type is its `T`. Checks the scalars against it.
DType choose_promoted_type(std::string_view call, const Problem& problem,
                           std::optional<DType> requested);

/// Refuses a scalar that its integer parameter does not hold. `declared` has a type for each
/// operand, or is empty if no scalar can go to an integer.
void check_scalar_parameters(std::string_view call, Problem& problem,
                             std::span<const DType> declared);

/// For a function whose types are known: `declared` has one for each operand. Refuses what does
/// not convert, and converts the scalars.
void bind_declared_types(std::string_view call, Problem& problem, const DType* declared);

}  // namespace weft::detail
