#include "jit/tokens.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

// Not <cctype>, whose answers depend on the locale.
bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

std::size_t length_through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t found = text.find(end, from);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

std::size_t literal_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && text[length] != text[0] && text[length] != '\n') {
    length += text[length] == '\\' ? 2 : 1;
  }
  return std::min(length + 1, text.size());
}

std::size_t word_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() &&
         (is_word_character(text[length]) || (is_digit(text[0]) && text[length] == '\''))) {
    ++length;
  }
  return length;
}

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) &&
         std::all_of(text.begin(), text.end(), is_word_character);
}

std::vector<std::string_view> tokenise(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("//")) {
      length = length_through(text, "\n", 2);
    } else if (text.starts_with("/*")) {
      length = length_through(text, "*/", 2);
    } else if (static_cast<unsigned char>(text[0]) > ' ') {
      if (text[0] == '"' || text[0] == '\'') {
        length = literal_length(text);
      } else if (is_word_character(text[0])) {
        length = word_length(text);
      }
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

std::string with_lines_joined(std::string_view text) {
  std::string spliced;
  for (std::size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 2, text.size()))) {
    end = std::min(text.find("\\\n"), text.size());
    spliced += text.substr(0, end);
  }
  return spliced;
}

bool may_mention(std::string_view text, std::initializer_list<std::string_view> words) {
  const std::string spliced = with_lines_joined(text);
  return std::ranges::any_of(tokenise(spliced), [&](std::string_view token) {
    // Pasted tokens can make any word, and a raw string can hide where a comment starts.
    const std::string_view rest = std::string_view(spliced).substr(token.data() - spliced.data());
    return rest.starts_with("##") || rest.starts_with("%:%:") ||
           (token.ends_with('R') && rest.substr(token.size()).starts_with('"')) ||
           (is_identifier(token) && std::ranges::any_of(words, [&](std::string_view word) {
              return word.ends_with('*')
                         ? token.find(word.substr(0, word.size() - 1)) != std::string_view::npos
                         : token == word;
            }));
  });
}

}  // namespace weft::detail
