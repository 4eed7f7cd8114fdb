#pragma once

#include <string>

#include "core/reduce/reduce_walk.hpp"
#include "jit/compiler.hpp"
#include "jit/generated_text.hpp"
#include "jit/user_source.hpp"

namespace weft::detail {

/// Everything but the user's text that a reduction's generated source depends on.
struct ReduceVariant {
  /// On the CPU `walk` is empty, and one set of loops serves every layout.
  ReduceVariant(const ReduceProblem& problem, const ReduceWalk& walk, DType type, bool fast);

  friend bool operator==(const ReduceVariant&, const ReduceVariant&) = default;

  DType compute_type;
  bool fast_math;
  int outputs;
  /// Whether the last operand is the index along the reduced axes.
  bool has_index;
  ReduceKernelShape kernel;
  OperandVariants operands;
};

/// `type` names the reducer, from the global namespace.
std::string reduce_source(const UserSource& user, std::string_view type,
                          const ReduceVariant& variant, const Target& target);

/// From what a GPU's compiler made of that source.
ReducerFacts read_reducer_facts(const Binary& binary);

}  // namespace weft::detail
