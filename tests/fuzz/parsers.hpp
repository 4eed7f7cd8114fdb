// Gives arbitrary bytes to what weft parses itself. A refusal is fine, and a broken promise is a
// std::logic_error. The sanitizers find the rest.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace test::fuzz {

struct Parser {
  const char* name;
  /// Returns whether the bytes were accepted.
  bool (*parse)(std::string_view bytes);
  /// Inputs that it accepts, for mutations to start from.
  std::vector<std::string> seeds;
};

const std::vector<Parser>& parsers();

}  // namespace test::fuzz
