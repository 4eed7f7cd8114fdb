#include "jit/user_source.hpp"

#include <algorithm>
#include <vector>

#include "core/errors.hpp"

namespace weft::detail {
namespace {

// Not <cctype>, whose answers depend on the locale.
bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) &&
         std::all_of(text.begin(), text.end(), is_word_character);
}

std::string normalise(std::string_view call, std::string_view text) {
  if (text.size() > max_source_bytes) {
    refuse(call, "the source has {} bytes, past the limit of 1 MiB", text.size());
  }
  // A buffer's terminator is often counted in its length.
  text = text.substr(0, text.find_last_not_of('\0') + 1);
  if (text.find('\0') != std::string_view::npos) {
    refuse(call, "the source holds NUL bytes; if it was saved as UTF-16, save it as UTF-8");
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  constexpr std::string_view no_break_space = "\xC2\xA0";
  std::string clean;
  clean.reserve(text.size());
  while (!text.empty()) {
    std::size_t taken = 1;
    // A mark can stand in the middle too, where files were joined.
    if (text.starts_with(byte_order_mark)) {
      taken = byte_order_mark.size();
    } else if (text.starts_with(no_break_space)) {
      taken = no_break_space.size();
      clean += ' ';
    } else if (text[0] == '\r') {
      taken = text.starts_with("\r\n") ? 2 : 1;
      clean += '\n';
    } else {
      clean += text[0];
    }
    text.remove_prefix(taken);
  }
  return clean;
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

/// Words, literals and single marks, without comments and white space.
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

/// One line, of at most a few hundred characters.
std::string summarise(std::string_view text) {
  std::string line;
  for (const char c : text.substr(0, 300)) {
    if (static_cast<unsigned char>(c) > ' ') {
      line += c;
    } else if (!line.empty() && line.back() != ' ') {
      line += ' ';
    }
  }
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

/// Looks outside all braces for `entry(`, and at whether `template` begins that declaration.
void find_declarations(UserSource& source, const std::vector<std::string_view>& tokens) {
  int depth = 0;
  bool under_template = false;
  bool any_template = false;
  for (auto token = tokens.begin(); token + 1 < tokens.end(); ++token) {
    depth += static_cast<int>(*token == "{") - static_cast<int>(*token == "}");
    if (depth != 0) {
      continue;
    }
    under_template = *token == "template" || (under_template && *token != ";" && *token != "}");
    if (*token == source.entry && token[1] == "(" && (under_template || !any_template)) {
      any_template = under_template;
      const auto end = std::find_if(token, tokens.end() - 1, [](std::string_view next) {
        return next == "{" || next == ";";
      });
      source.declaration = summarise({token->begin(), end->begin()});
      token = end - 1;
    }
  }
  source.entry_is_template = any_template || source.declaration.empty();
}

}  // namespace

UserSource::UserSource(std::string_view form, std::string_view entry_name,
                       std::string_view given_text) {
  if (entry_name.size() > max_source_bytes || !is_identifier(entry_name)) {
    refuse(form, "the entry name \"{}\" is not an identifier that a source could hold",
           summarise(entry_name));
  }
  entry = entry_name;
  text = normalise(entry, given_text);
  const std::vector<std::string_view> tokens = tokenise(text);
  if (std::find(tokens.begin(), tokens.end(), entry) == tokens.end()) {
    refuse(entry, "the entry name \"{}\" is not in the source", entry);
  }
  find_declarations(*this, tokens);
}

std::string UserSource::numbered_text() const {
  constexpr std::size_t piece_length = 2000;
  std::string numbered = text_of("#line 1 \"{}\"\n", user_file_name);
  // A raw string or a continued line may not be broken, and the tokens do not show where they end.
  if (text.find("R\"") != std::string::npos || text.find("\\\n") != std::string::npos) {
    return numbered + text;
  }
  std::size_t copied = 0;
  std::size_t scanned = 0;
  std::size_t line = 1;
  std::size_t line_start = 0;
  int parentheses = 0;
  bool in_directive = false;
  for (const std::string_view token : tokenise(text)) {
    const auto start = static_cast<std::size_t>(token.data() - text.data());
    for (; scanned < start; ++scanned) {
      if (text[scanned] == '\n') {
        ++line;
        line_start = scanned + 1;
        in_directive = false;
      }
    }
    in_directive = in_directive || token == "#";
    parentheses += static_cast<int>(token == "(") - static_cast<int>(token == ")");
    // Outside parentheses, so never among a macro's arguments.
    if ((token == ";" || token == ",") && parentheses == 0 && !in_directive &&
        start - std::max(copied, line_start) > piece_length) {
      numbered.append(text, copied, start - copied);
      numbered +=
          text_of("\n#line {0} \"{1}@{0}+{2}\"\n", line, user_file_name, start - line_start);
      copied = start;
    }
  }
  return numbered.append(text, copied);
}

}  // namespace weft::detail
