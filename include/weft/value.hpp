// The symbolic values that a Fusion's function computes with.
#pragma once

#include <cstdint>

#include "weft/operands.hpp"

namespace weft {
namespace detail {
class Trace;
}

/// A tensor or a scalar within one trace. Its extents are not known until a call.
class Value {
 public:
  /// Makes a constant. Like a scalar input, it can raise a result's kind but never widens it.
  template <detail::Element T>
  Value(const T& constant) : Value(from_constant(Operand(constant))) {}

  DType dtype() const { return dtype_; }
  int rank() const { return rank_; }
  /// False for an input that the call left absent, which no operation takes.
  bool has_value() const { return has_value_; }

// Only argument-dependent lookup finds these, so they never compete for two plain numbers.
// NOLINTBEGIN(bugprone-macro-parentheses): `symbol` is an operator.
#define WEFT_UNARY(symbol) \
  friend Value operator symbol(const Value& a) { return apply("unary " #symbol, {a}); }
#define WEFT_BINARY(symbol) \
  friend Value operator symbol(const Value& a, const Value& b) { return apply(#symbol, {a, b}); }
#define WEFT_ASSIGNING(symbol) \
  WEFT_BINARY(symbol)          \
  Value& operator symbol##=(const Value & other) { return *this = *this symbol other; }
  // clang-format off
  WEFT_UNARY(-) WEFT_UNARY(!) WEFT_UNARY(~)
  WEFT_BINARY(==) WEFT_BINARY(!=) WEFT_BINARY(<) WEFT_BINARY(<=) WEFT_BINARY(>) WEFT_BINARY(>=)
  WEFT_BINARY(&&) WEFT_BINARY(||)
  WEFT_ASSIGNING(+) WEFT_ASSIGNING(-) WEFT_ASSIGNING(*) WEFT_ASSIGNING(/) WEFT_ASSIGNING(%)
  WEFT_ASSIGNING(&) WEFT_ASSIGNING(|) WEFT_ASSIGNING(^) WEFT_ASSIGNING(<<) WEFT_ASSIGNING(>>)
#undef WEFT_UNARY
#undef WEFT_BINARY
#undef WEFT_ASSIGNING
  // NOLINTEND(bugprone-macro-parentheses)

 private:
     // clang-format on
     friend class detail::Trace;
  friend struct detail::Internal;

  Value(std::uint64_t trace, int node, DType dtype, int rank, bool has_value)
      : trace_(trace), node_(node), dtype_(dtype), rank_(rank), has_value_(has_value) {}

  static Value from_constant(const Operand& scalar);
  static Value apply(const char* symbol, std::initializer_list<Value> operands);

  std::uint64_t trace_;
  int node_;
  DType dtype_;
  int rank_;
  bool has_value_;
};

}  // namespace weft
