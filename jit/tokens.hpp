// Splits a user's C++ into tokens, which is as far as weft reads it without a compiler.
#pragma once

#include <string_view>
#include <vector>

namespace weft::detail {

bool is_identifier(std::string_view text);

/// Words, literals and single marks, without comments and white space. Each points into `text`.
std::vector<std::string_view> tokenise(std::string_view text);

}  // namespace weft::detail
