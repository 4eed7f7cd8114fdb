#include "jit/user_source.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "core/support/environment.hpp"
#include "core/support/errors.hpp"
#include "jit/tokens.hpp"

namespace weft::detail {
namespace {

using Tokens = std::span<const std::string_view>;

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

/// Whether what is declared within the brace after `before` can be named as `::name`. Within a
/// named namespace that takes a `using`, which the caller may assume.
bool opens_global_scope(Tokens before, bool assumes_using) {
  const auto back = [&](std::size_t steps) {
    return steps <= before.size() ? before[before.size() - steps] : std::string_view();
  };
  return (back(2) == "extern" && back(1).starts_with('"')) || back(1) == "namespace" ||
         (back(2) == "namespace" && (assumes_using || back(3) == "inline"));
}

/// One declaration of the entry.
struct Declaration {
  /// From `template` up to the entry's name. Empty for a plain function.
  Tokens head;
  /// From the name up to the body.
  Tokens rest;
};

std::vector<Declaration> find_declarations(std::string_view entry, Tokens tokens,
                                           bool assumes_using) {
  std::vector<Declaration> found;
  int depth = 0;
  auto head = tokens.end();
  for (auto token = tokens.begin(); token + 1 < tokens.end(); ++token) {
    if (*token == "{") {
      depth += depth != 0 || !opens_global_scope({tokens.begin(), token}, assumes_using) ? 1 : 0;
    } else if (*token == "}") {
      depth = std::max(depth - 1, 0);
    }
    if (depth != 0) {
      continue;
    }
    if (*token == "template" || *token == ";" || *token == "}") {
      head = *token == "template" ? token : tokens.end();
    } else if (*token == entry && token[1] == "(") {
      const auto end = std::find_if(token, tokens.end() - 1, [](std::string_view next) {
        return next == "{" || next == ";";
      });
      found.push_back({{std::min(head, token), token}, {token, end}});
      token = end - 1;
    }
  }
  return found;
}

/// Sets what a lone declaration of the form `template <class T> ... entry(...)` shows.
void note_uses_of_t(const Declaration& declared, UserSource& source) {
  constexpr std::size_t head_length = 5;
  const Tokens head = declared.head;
  if (head.size() <= head_length || head[head_length - 1] != ">" || declared.rest.back() != ")") {
    return;
  }
  const std::string_view t = head[head_length - 2];
  bool names_only_t = true;
  bool may_assign = false;
  for (const auto* token = &declared.rest[2]; token < &declared.rest.back(); ++token) {
    const bool is_name = is_identifier(*token) && (token[1] == "," || token[1] == ")") &&
                         (token[-1] == t || token[-1] == "&");
    names_only_t = names_only_t &&
                   (is_name || *token == t || *token == "const" || *token == "&" || *token == ",");
    may_assign = may_assign || (*token == "&" && token[-1] != "const" && token[-2] != "const");
  }
  source.takes_only_t = names_only_t;
  source.only_reads_t = names_only_t && !may_assign;
  constexpr std::array neutral = {"inline",     "static",   "constexpr",       "WEFT_FN",
                                  "__device__", "__host__", "__forceinline__", "weft",
                                  "std",        "tuple"};
  source.gives_only_t = std::ranges::all_of(head.subspan(head_length), [&](std::string_view token) {
    return token == t || !is_identifier(token) || std::ranges::count(neutral, token) != 0 ||
           (token == "void" && names_only_t);
  });
}

void describe_entry(UserSource& source, Tokens tokens) {
  std::vector<Declaration> all = find_declarations(source.entry, tokens, false);
  if (all.empty()) {
    all = find_declarations(source.entry, tokens, true);
  }
  const Declaration* last = nullptr;
  for (const Declaration& declared : all) {
    last = last == nullptr || last->head.empty() || !declared.head.empty() ? &declared : last;
  }
  if (last == nullptr) {
    return;
  }
  source.entry_is_template = !last->head.empty();
  source.declaration = summarise({last->rest.front().begin(), last->rest.back().end()});
  if (all.size() == 1) {
    note_uses_of_t(*last, source);
  }
}

}  // namespace

UserSource::UserSource(std::string_view caller, std::string_view entry_name,
                       std::string_view given_text) {
  if (entry_name.size() > max_source_bytes || !is_identifier(entry_name)) {
    refuse(caller, "the entry name \"{}\" is not an identifier that a source could hold",
           summarise(entry_name));
  }
  entry = entry_name;
  title = entry_name;
  text = normalise(entry, given_text);
  const std::vector<std::string_view> tokens = tokenise(text);
  if (std::find(tokens.begin(), tokens.end(), entry) == tokens.end()) {
    refuse(entry, "the entry name \"{}\" is not in the source", entry);
  }
  describe_entry(*this, tokens);
  minds_nan_signs = may_mention(text, {"copysign*", "signbit*"});
}

std::string UserSource::numbered_text() const {
  constexpr std::size_t piece_length = 2000;
  std::string numbered = text_of("#line 1 \"{}\"\n", user_file_name);
  // A raw string or a continued line may not be broken, and the tokens do not show where they end.
  // A debugger would not find the pieces' files.
  if (environment().debug || text.find("R\"") != std::string::npos ||
      text.find("\\\n") != std::string::npos) {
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
