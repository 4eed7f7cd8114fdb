#pragma once

#include <string_view>

#include "weft/dtype.hpp"

namespace weft::detail {

/// Refuses a number that was cast to DType and names none.
void check_dtype(std::string_view call, DType dtype);

/// The type's name in generated source.
std::string_view cpp_name_of(DType dtype);

}  // namespace weft::detail
