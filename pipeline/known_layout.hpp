// Lets a prepared call skip checking and planning where only its pointers and scalars are new.
#pragma once

#include <vector>

#include "core/problem.hpp"

namespace weft::detail {

/// One for each of a problem's operands.
using Payloads = InlineVector<Payload, max_operands + 1>;

class KnownLayout {
 public:
  KnownLayout(const Outputs& outputs, const Inputs& inputs);

  /// `problem` was made from the known operands. True if the given ones would pass the same checks
  /// and get the same row accesses, and then `payloads` has what would differ in their problem.
  bool rebind(const Problem& problem, const Device& device, const Outputs& outputs,
              const Inputs& inputs, Payloads& payloads) const;

 private:
  std::vector<Operand> outputs_;
  std::vector<Operand> inputs_;
};

}  // namespace weft::detail
