// The type that a call computes in, and the checks on values that convert to it.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/problem.hpp"

namespace weft::detail {

/// Returns the float that an integer or a bool becomes in a call. It is f64 if a float input tensor
/// has that precision or, with no float input tensor, if an output has. Otherwise it is f32.
DType float_for_integers(const Problem& problem);
DType float_for_integers(std::span<const Operand> outputs, std::span<const Operand> inputs);

/// Returns what `type` promotes to beside a scalar of `kind`, which sets the kind but not the
/// width. An integer `type` that must become a float becomes `usual_float`.
DType raise_to_kind(DType type, Kind kind, DType usual_float);

/// Returns a scalar's value, or its real component. A long double holds any dtype's exactly.
long double value_of_scalar(DType dtype, const Payload& payload);

/// Returns `value` as text if `type` is an integer type that cannot hold it, and else nothing.
std::optional<std::string> misfit(long double value, DType type);

/// Returns the type that the inputs promote to. It reads only the operands' dtypes and uses.
DType promoted_type(std::string_view call, const Problem& problem);

/// Returns the type whose compute type is source text's `T`, and checks the scalars against it.
DType choose_promoted_type(std::string_view call, const Problem& problem,
                           std::optional<DType> requested);

/// Refuses a scalar that its integer parameter does not hold. `declared` has a type for each
/// operand, or is empty if no scalar can go to an integer.
void check_scalar_parameters(std::string_view call, Problem& problem,
                             std::span<const DType> declared);

/// Fits the operands to a function whose types are known: `declared` has one for each operand.
/// Refuses an operand that does not convert, and converts the scalars.
void bind_declared_types(std::string_view call, Problem& problem, const DType* declared);

}  // namespace weft::detail
