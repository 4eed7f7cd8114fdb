// Splits a user's C++ into tokens, which is as far as weft reads it without a compiler.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

bool is_identifier(std::string_view text);

/// Returns the words, literals and single marks, without comments and white space. Each points into
/// `text`.
std::vector<std::string_view> tokenise(std::string_view text);

/// Joins continued lines, as a compiler does before it finds comments and words.
std::string with_lines_joined(std::string_view text);

/// Returns false only if the code cannot have one of `words`. Comments and literals do not count.
/// A word that ends in `*` is also found within a longer one.
bool may_mention(std::string_view text, std::initializer_list<std::string_view> words);

}  // namespace weft::detail
