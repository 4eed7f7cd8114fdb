#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace weft::detail {

/// The macros that limit prelude_math.hpp to the functions which `text` may call.
std::string choose_prelude(std::string_view text);

/// False only if the text cannot have a name that holds one of `names`.
bool may_name(std::string_view text, std::initializer_list<std::string_view> names);

}  // namespace weft::detail
