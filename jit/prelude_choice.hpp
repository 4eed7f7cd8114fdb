#pragma once

#include <string>
#include <string_view>

namespace weft::detail {

/// The macros that limit prelude_math.hpp to the functions which `text` may call.
std::string choose_prelude(std::string_view text);

}  // namespace weft::detail
