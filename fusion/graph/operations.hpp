// The table of pointwise operations.
#pragma once

#include <string>
#include <string_view>

#include "weft/dtype.hpp"

namespace weft::detail::fusion {

/// How the operands' promoted type becomes the type that an operation computes in, and its
/// result's.
enum class Typing : u8 {
  same,        ///< Both are the promoted type.
  floating,    ///< Both are that, or the call's usual float for integers.
  rounding,    ///< As `same`, and an integer is its own result.
  part,        ///< It computes in the promoted type, and gives its real part's.
  complex,     ///< It computes as `floating` does, and gives the complex type of that.
  predicate,   ///< It computes as `floating` does, and gives bool.
  comparison,  ///< It gives bool. An integer scalar keeps its own type.
  logic,       ///< Both are bool.
  shift,       ///< As `same`, but a scalar count keeps its own type.
  selection,   ///< As `same`, but the first operand is a bool and has no say.
};

struct Operation {
  Typing typing;
  /// Of the promoted type.
  Kind lowest;
  Kind highest;
  /// C++, in which $0 is the first operand.
  std::string code;
  /// For integers and bools, and for complex numbers, where those differ.
  std::string integer_code;
  std::string complex_code;
  /// Whether its result jumps where its operands meet. A scalar is then rounded to the promoted
  /// type.
  bool jumps = false;
  /// Whether its code for floats is long, as that of most math functions is.
  bool is_long = false;
};

/// `name` is a function's, an operator's symbol, or "unary " and a symbol.
const Operation& operation_named(std::string_view name);

}  // namespace weft::detail::fusion
