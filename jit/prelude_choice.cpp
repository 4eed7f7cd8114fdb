#include "jit/user_source.hpp"

#include <initializer_list>

#include "core/support/text.hpp"
#include "weft/device/math/libm.hpp"

namespace weft::detail {
namespace {

/// A name within a longer word counts too, which finds `expf` and errs only on the safe side.
std::string those_in(std::string_view text, std::initializer_list<std::string_view> names) {
  std::string list;
  for (const std::string_view name : names) {
    if (text.find(name) != std::string_view::npos) {
      list += text_of(" X({})", name);
    }
  }
  return list;
}

}  // namespace

std::string choose_prelude(std::string_view text) {
  // Pasted tokens and joined lines can make any name.
  if (!those_in(text, {"##", "%:%:", "\\"}).empty()) {
    return "";
  }
  return text_of(
      "#define WEFT_PRELUDE_UNARY(X){}\n"
      "#define WEFT_PRELUDE_BINARY(X){}\n"
      "#define WEFT_PRELUDE_PREDICATES(X){}\n"
      "#define WEFT_PRELUDE_HAS_IRREGULAR {:d}\n",
      those_in(text, {WEFT_FOR_UNARY_FUNCTIONS(WEFT_NAME_OF)}),
      those_in(text, {WEFT_FOR_BINARY_FUNCTIONS(WEFT_NAME_OF)
                          WEFT_FOR_REDEFINED_FUNCTIONS(WEFT_NAME_OF)}),
      those_in(text, {WEFT_FOR_PREDICATES(WEFT_NAME_OF)}),
      !those_in(text, {WEFT_FOR_IRREGULAR_FUNCTIONS(WEFT_NAME_OF)}).empty());
}

}  // namespace weft::detail
