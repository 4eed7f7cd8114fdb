#include "jit/headers/outline.hpp"

#include <algorithm>
#include <span>

#include "core/support/among.hpp"
#include "jit/tokens.hpp"

namespace weft::detail {
namespace {

using Tokens = std::span<const std::string_view>;
using Token = Tokens::iterator;

int nesting_change(std::string_view token) {
  return static_cast<int>(token == "(" || token == "{") -
         static_cast<int>(token == ")" || token == "}");
}

/// Returns the token that closes the bracket at `open`.
Token closer_of(Token open) {
  for (int depth = nesting_change(*open); depth != 0; depth += nesting_change(*open)) {
    ++open;
  }
  return open;
}

class Outliner {
 public:
  explicit Outliner(std::string_view header) : header_(header), tokens_(tokenise(header)) {}

  Definition outline() const {
    Definition whole{"", header_, {}, {}};
    add_declarations(whole, all().begin(), all().end(), false);
    return whole;
  }

 private:
  Tokens all() const { return tokens_; }

  std::size_t indentation_of(Token token) const {
    const auto offset = static_cast<std::size_t>(token->data() - header_.data());
    return offset - header_.rfind('\n', offset) - 1;
  }

  bool ends_line(Token token) const {
    return token + 1 == all().end() ||
           std::find(token->end(), token[1].begin(), '\n') != token[1].begin();
  }

  Token end_of_line(Token token) const {
    while (!ends_line(token) || *token == "\\") {
      ++token;
    }
    return token + 1;
  }

  /// A declaration ends with the first line that closes all its brackets and ends as a statement.
  Token end_of_declaration(Token first) const {
    if (first->starts_with("WEFT_") && first[1] == "(" && ends_line(closer_of(first + 1))) {
      return closer_of(first + 1) + 1;
    }
    for (auto token = first;; ++token) {
      token = closer_of_any(token);
      if (ends_line(token) && (*token == ";" || *token == "}")) {
        return token + 1;
      }
    }
  }

  static Token closer_of_any(Token token) {
    return nesting_change(*token) > 0 ? closer_of(token) : token;
  }

  /// Skips a template's parameters and constraints, whose later lines are indented further.
  Token after_template_head(Token first) const {
    auto token = first;
    while (*token == "template" || indentation_of(token) > indentation_of(first)) {
      token = end_of_line(token);
    }
    return token;
  }

  /// Returns the name that the declaration from `first` introduces, or `end` if it must be kept.
  static Token name_in(Token first, Token end, bool is_member) {
    if (is_among(*first, {"class", "struct"})) {
      return first[2] == "(" ? end : first + 1;
    }
    auto name = end;
    int angles = 0;
    auto token = first;
    for (; angles != 0 || !is_among(*token, {"(", "=", "{", "[", ";"}); ++token) {
      if (is_among(*token, {"operator", "enum", "namespace", "friend", "extern", "static_assert",
                            "alignas", "explicit", "decltype", "__attribute__"})) {
        return end;
      }
      angles += static_cast<int>(*token == "<") - static_cast<int>(*token == ">");
      name = angles == 0 && is_identifier(*token) ? token : name;
    }
    const bool is_function = *token == "(" && token[1] != "*";
    const bool is_data = is_member && !is_function && !is_among(*first, {"static", "using"});
    return is_data ? end : name;
  }

  static Definition& add_member(Definition& owner, Token name, Token first, Token end) {
    return owner.members.emplace_back(Definition{*name, {first->begin(), end[-1].end()}, {}, {}});
  }

  static void add_words(Definition& owner, Token first, Token end) {
    for (auto token = first; token < end; ++token) {
      const bool may_name = end - token > 3 && token[1] == "(";
      if (may_name && (token->starts_with("WEFT_DEFINE") || (*token == "X" && token[3] == ")"))) {
        const auto last = closer_of(token + 1);
        Definition& member = add_member(owner, token + 2, token, last + 1);
        member.words.push_back(*token);
        add_words(member, token + 1, last);
        token = last;
      } else if (is_identifier(*token)) {
        owner.words.push_back(*token);
      }
    }
  }

  static void add_directive(Definition& owner, Token first, Token end) {
    if (first[1] == "define") {
      add_words(add_member(owner, first + 2, first, end), first + 3, end);
    } else if (first[1] != "undef") {
      add_words(owner, first, end);
    }
  }

  void add_declaration(Definition& owner, Token first, Token end, bool is_member) const {
    const auto head_end = after_template_head(first);
    const auto name = name_in(head_end, end, is_member);
    if (name == end || name->starts_with("WEFT_")) {
      add_words(owner, first, end);
      return;
    }
    Definition& declared = add_member(owner, name, first, end);
    const auto body = std::find(head_end, end, "{");
    if (is_among(*head_end, {"class", "struct"}) && body != end && ends_line(body)) {
      add_words(declared, first, body);
      add_declarations(declared, body + 1, closer_of(body), true);
    } else {
      add_words(declared, first, end);
    }
  }

  void add_declarations(Definition& owner, Token token, Token end, bool are_members) const {
    while (token < end) {
      const auto first = token;
      if (*first == "#") {
        token = end_of_line(first);
        add_directive(owner, first, token);
      } else if (is_among(*first, {"namespace", "}", "public", "protected", "private"}) ||
                 (first->starts_with("WEFT_") && ends_line(first))) {
        token = end_of_line(first);
        add_words(owner, first, token);
      } else {
        token = end_of_declaration(first);
        add_declaration(owner, first, token, are_members);
      }
    }
  }

  std::string_view header_;
  std::vector<std::string_view> tokens_;
};

}  // namespace

Definition outline_of(std::string_view header) {
  return Outliner(header).outline();
}

}  // namespace weft::detail
