// What the semantics say of one element, and the pointwise operations on it.
#pragma once

#include <span>

#include "tests/differential/case.hpp"

namespace test::fuzz {

struct Element {
  Number value;
  /// How far a result may be from `value`. It is 0 where the semantics fix every bit, and infinite
  /// where they say nothing, as after a comparison of inexact numbers.
  Real error = 0;
  /// Whether every device must give the same bits, even if they are not known here.
  bool is_portable = true;
  /// False behind an index that is out of range. No output is written from such an element.
  bool exists = true;

  bool is_exact() const { return error == 0; }
  bool admits(Number found) const;
};

/// A result of `dtype` that is within `error` of `value` before so many more roundings.
Element inexact(Number value, Real error, DType dtype, Real roundings);
Element unknown();

/// As a store or a cast converts it.
Element converted(Element element, DType from, DType to, bool keeps_infinities);

/// Its operands have their own nodes' dtypes.
Element apply(const Node& node, std::span<const Node* const> operand_nodes,
              std::span<const Element> operands);

}  // namespace test::fuzz
