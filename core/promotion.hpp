// The type that a call computes in, and the checks on values that convert to it.
#pragma once

#include <optional>
#include <string_view>

#include "core/problem.hpp"

namespace weft::detail {

/// With a scalar of that kind, which sets the kind but not the width.
DType raise_to_kind(DType type, Kind kind);

/// The digits of a scalar, if it is an integer that an integer `type` does not hold.
std::optional<std::string> misfit_integer(DType dtype, u64 bits, DType type);

/// Of the operands it reads only their dtypes and uses.
DType promoted_type(std::string_view call, const MapProblem& problem);

/// The `T` of a function given as source. Checks the scalars against it.
DType choose_compute_type(std::string_view call, const MapProblem& problem,
                          std::optional<DType> requested);

/// For a function whose types are known: `declared` has one for each operand. Refuses what does
/// not convert, and converts the scalars.
void bind_declared_types(std::string_view call, MapProblem& problem, const DType* declared);

}  // namespace weft::detail
