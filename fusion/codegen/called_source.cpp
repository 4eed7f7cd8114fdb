#include "fusion/codegen/called_source.hpp"

#include <set>

#include "core/support/text.hpp"
#include "jit/tokens.hpp"
#include "kernels/map/source.hpp"

namespace weft::detail::fusion {
namespace {

using Tokens = std::vector<std::string_view>;

/// Undoes a source's macros, so that they change neither the next source nor generated code.
std::string forget_macros(const Tokens& tokens) {
  std::string text;
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    if (tokens[i - 2] == "#" && tokens[i - 1] == "define") {
      text += text_of("#undef {}\n", tokens[i]);
    }
  }
  return text + "#include \"weft/device/prelude/prelude_macros.hpp\"\n";
}

/// The words that follow a type or a keyword outside all brackets. They include the names of the
/// source's global functions, variables, types and namespaces.
std::set<std::string_view> declared_names(const Tokens& tokens) {
  std::set<std::string_view> names;
  int depth = 0;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const std::string_view before = tokens[i - 1];
    depth += static_cast<int>(before == "{" || before == "(") -
             static_cast<int>(before == "}" || before == ")");
    if (depth == 0 && is_identifier(tokens[i]) &&
        (is_identifier(before) || before == ">" || before == "&" || before == "*")) {
      names.insert(tokens[i]);
    }
  }
  names.erase("std");
  names.erase("weft");
  return names;
}

/// Whether `::` after this token starts from the global namespace, and does not continue a name.
bool ends_no_name(std::string_view token) {
  return token == "return" || token == "else" || token == "const" || token == "using" ||
         !is_identifier(token);
}

/// The source as it must read inside the namespace `scope`. Its own names lose their place in the
/// global namespace, and its functions their C linkage, under which two of one name would clash.
std::string moved_into(std::string_view scope, std::string_view source, const Tokens& tokens) {
  const std::set<std::string_view> own = declared_names(tokens);
  std::string text;
  std::string_view::iterator copied = source.begin();
  const auto replace = [&](std::string_view token, std::string_view replacement) {
    text.append(copied, token.begin()).append(replacement);
    copied = token.end();
  };
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i - 1] == "extern" && tokens[i] == "\"C\"") {
      replace(tokens[i], "\"C++\"");
    } else if (i >= 3 && own.contains(tokens[i]) && tokens[i - 1] == ":" && tokens[i - 2] == ":" &&
               ends_no_name(tokens[i - 3]) &&
               (tokens[i - 3] != ">" || tokens[i - 3].end() != tokens[i - 2].begin())) {
      replace(tokens[i], text_of("{}::{}", scope, tokens[i]));
    }
  }
  return text.append(copied, source.end());
}

}  // namespace

std::string scope_of_source(int number) {
  return text_of("WEFT_SCOPE_{}", number);
}

std::string adapter_of_call(int number) {
  return text_of("weft_call_{}", number);
}

std::string emit_preamble(const Graph& graph) {
  std::string text = "#include \"weft/device/prelude/fused_operations.hpp\"\n";
  for (int number = 0; number < std::ssize(graph.sources); ++number) {
    const std::string& source = graph.sources[number];
    const Tokens tokens = tokenise(source);
    // A lone source stays global, exactly as a JitMap's does.
    const std::string scope = graph.sources.size() == 1 ? "" : text_of("weft_source_{}", number);
    text += scope.empty() ? source
                          : text_of("namespace {} {{ WEFT_USE_PRELUDE\n{}\n\n}}", scope,
                                    moved_into(scope, source, tokens));
    text += text_of("\n\n{}#define {} {}\n", forget_macros(tokens), scope_of_source(number), scope);
  }
  for (int number = 0; number < std::ssize(graph.calls); ++number) {
    const EntryCall& call = graph.calls[number];
    const auto source = std::ranges::find(graph.sources, call.user->text) - graph.sources.begin();
    text += "#include \"weft/device/prelude/map_entry.hpp\"\n" +
            entry_adapter(adapter_of_call(number), *call.user,
                          scope_of_source(static_cast<int>(source)), call.arguments);
  }
  return text;
}

}  // namespace weft::detail::fusion
