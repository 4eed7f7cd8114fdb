// Gives source text CUDA's small vector types on every device. Each name becomes a macro for one of
// weft's, so the vendor's own types are never seen, and a user may define any of them too.
#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "core/support/text.hpp"
#include "jit/tokens.hpp"
#include "jit/user_source.hpp"

namespace weft::detail {
namespace {

struct Component {
  std::string_view prefix;
  std::string_view type;
  int bytes;
};

constexpr std::array<Component, 12> components = {{{"char", "signed char", 1},
                                                   {"uchar", "unsigned char", 1},
                                                   {"short", "short", 2},
                                                   {"ushort", "unsigned short", 2},
                                                   {"int", "int", 4},
                                                   {"uint", "unsigned", 4},
                                                   {"long", "long", 8},
                                                   {"ulong", "unsigned long", 8},
                                                   {"longlong", "long long", 8},
                                                   {"ulonglong", "unsigned long long", 8},
                                                   {"float", "float", 4},
                                                   {"double", "double", 8}}};

/// Whether the source declares `name` outside all brackets: as a type, a function or a macro.
bool declares(std::span<const std::string_view> tokens, std::string_view name) {
  int depth = 0;
  bool is_in_typedef = false;
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    const std::string_view before = tokens[i - 1];
    const std::string_view after = tokens[i + 1];
    depth += static_cast<int>(before == "{" || before == "(") -
             static_cast<int>(before == "}" || before == ")");
    is_in_typedef = before == "typedef" || (is_in_typedef && (depth != 0 || before != ";"));
    const bool is_class = before == "struct" || before == "class" || before == "union" ||
                          before == "enum" || before == "namespace";
    const bool is_function = is_identifier(before) && after == "(";
    if (tokens[i] == name && depth == 0 &&
        (((is_class || before == ")") && (after == "{" || after == ":" || after == ";")) ||
         before == "using" || (is_in_typedef && after == ";") || is_function)) {
      return true;
    }
  }
  return false;
}

std::string definitions_of(std::span<const std::string_view> tokens, const Component& component,
                           int count) {
  const std::string name = text_of("{}{}", component.prefix, count);
  std::string text = text_of("#define {0} weft_{0}\n#define make_{0} weft_make_{0}\n", name);
  if (declares(tokens, name)) {
    return text;
  }
  constexpr std::array members = {"x", "y", "z", "w"};
  const std::span own = std::span(members).first(count);
  text += text_of("struct alignas({}) {} {{ {} {}; }};\n",
                  count == 3 ? component.bytes : std::min(count * component.bytes, 16), name,
                  component.type, joined(own, ", "));
  if (!declares(tokens, "make_" + name)) {
    text +=
        text_of("WEFT_INLINE {0} make_{0}({1} {2}) {{ return {{{3}}}; }}\n", name, component.type,
                joined(own, text_of(", {} ", component.type)), joined(own, ", "));
  }
  return text;
}

}  // namespace

std::string vector_types_for(std::string_view text) {
  const std::vector<std::string_view> tokens = tokenise(text);
  std::set<std::string_view> named;
  for (std::string_view token : tokens) {
    token.remove_prefix(token.starts_with("make_") ? 5 : 0);
    if (token.size() > 3 && token.back() >= '1' && token.back() <= '4') {
      named.insert(token);
    }
  }
  std::string definitions;
  for (const std::string_view name : named) {
    const auto* component =
        std::ranges::find(components, name.substr(0, name.size() - 1), &Component::prefix);
    if (component != components.end()) {
      definitions += definitions_of(tokens, *component, name.back() - '0');
    }
  }
  return definitions;
}

}  // namespace weft::detail
