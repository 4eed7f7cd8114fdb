// The table of pointwise operations, which is all that the compiler knows about each of them.
#pragma once

#include <span>
#include <string_view>

#include "weft/value_functions.hpp"

namespace weft::detail::fusion {

// clang-format off
enum class OpId : u8 {
#define WEFT_ID(name) name,
  WEFT_FOR_UNARY_VALUE_FUNCTIONS(WEFT_ID)
  WEFT_FOR_BINARY_VALUE_FUNCTIONS(WEFT_ID)
  WEFT_FOR_TERNARY_VALUE_FUNCTIONS(WEFT_ID)
#undef WEFT_ID
  add, subtract, multiply, divide, modulo, negate,
  equal, not_equal, less, less_equal, greater, greater_equal,
  logical_and, logical_or, logical_not, bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right,
  convert,       ///< To a compute type, as promotion asks for.
  cast,          ///< The user's own, to another dtype.
  recast,        ///< The same, to the dtype that a value already has, which only rounds it.
  power_below, power_above,  ///< The casts to e8m0 that round down and up.
  overflow,      ///< The cast to fp8 that does not saturate.
  round_at_random,  ///< To a neighbour in a narrow float, chosen by a word of random bits.
  bit_cast,
  pack_pair,     ///< The byte that holds two 4-bit elements.
  reciprocal_of_power,  ///< Of an e8m0. Only merging adds it.
  round_scalar,  ///< To the narrow float that it is compared with.
  keep_tie,      ///< Undoes that rounding where a tensor equals the scalar itself.
  uniform,       ///< From one or two words of random bits.
  softmax_weight,  ///< The exp of an element less the largest in its row.
  reciprocal,      ///< Of a divisor that serves many elements.
  quick_quotient,  ///< Of a dividend, such a divisor and its reciprocal. Only a row kernel has it.
  ranking_key,     ///< A u32 that is ordered as topk orders its operand.
  identity,
  count,
};
// clang-format on

/// How the operands' promoted type becomes the type that an operation computes in, and its
/// result's.
enum class Typing : u8 {
  same,        ///< Both are the promoted type.
  floating,    ///< Both are that, or the call's usual float for integers.
  rounding,    ///< As `same`, and an integer is its own result.
  component,   ///< It computes in the promoted type, and gives that of its real component.
  complex,     ///< It computes as `floating` does, and gives the complex type of that.
  predicate,   ///< It computes as `floating` does, and gives bool.
  comparison,  ///< It gives bool. An integer scalar keeps its own type.
  logic,       ///< Both are bool.
  shift,       ///< As `same`, but a scalar count keeps its own type.
  selection,   ///< As `same`, but the first operand is a bool and has no say.
  stated,      ///< Whatever adds it to a graph states the types.
};

enum class Cost : u8 {
  cheap,
  /// Its code is long, so a program with many of these shares one copy on the CPU.
  lengthy,
  /// It is also slow enough for arithmetic, and not memory, to bound a kernel.
  transcendental,
};

/// C++ for the code generator. $0 is the first argument and $* is all of them. $T is the
/// operation's type, and $F the type that it starts from.
struct Spelling {
  const char* usual;
  // Each of these replaces it for its kind of type, unless it is null.
  const char* integer = nullptr;
  const char* complex = nullptr;
  const char* narrow_float = nullptr;
};

/// Holds every value of every real dtype exactly.
using Number = long double;
/// Computes an operation on the host, for the checks on scalars.
using Evaluator = Number (*)(Number, Number, Number);

struct Operation {
  OpId id;
  /// A function's name, an operator's symbol, or "unary " and a symbol.
  std::string_view name;
  Typing typing;
  /// The range of kinds that the promoted type may have.
  Kind lowest;
  Kind highest;
  Spelling spelling;
  Evaluator on_reals = nullptr;
  Evaluator on_integers = nullptr;
  Cost cost = Cost::cheap;
  /// Whether its result jumps where its operands meet. A scalar is then rounded to the promoted
  /// type.
  bool jumps = false;
  /// Whether it reads or sets the sign of a NaN.
  bool minds_nan_signs = false;
};

/// Has each operation at the place of its id.
std::span<const Operation> all_operations();

inline const Operation& operation_of(OpId id) {
  return all_operations()[static_cast<int>(id)];
}

}  // namespace weft::detail::fusion
