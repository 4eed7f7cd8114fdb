#pragma once

#include <string>

#include "jit/compiler.hpp"
#include "jit/user_source.hpp"
#include "kernels/common/generated_text.hpp"
#include "kernels/reduce/walk.hpp"

namespace weft::detail {

/// Everything but the user's text that a reduction's generated source depends on.
struct ReduceVariant {
  /// On the CPU `walk` is empty, and one set of loops serves every layout.
  ReduceVariant(const ReduceProblem& problem, const ReduceWalk& walk, DType type, bool fast);

  /// For a probe, which depends on no layout.
  ReduceVariant(DType type, int output_count, const OperandVariants& given, bool ends_with_index)
      : promoted(type), outputs(output_count), has_index(ends_with_index), operands(given) {}

  friend bool operator==(const ReduceVariant&, const ReduceVariant&) = default;

  DType compute_type() const { return compute_dtype(promoted); }

  int inputs() const { return operands.size() - outputs - (has_index ? 1 : 0); }

  DType promoted;
  bool fast_math = false;
  int outputs;
  /// Whether the last operand is the index along the reduced axes.
  bool has_index;
  /// A scan's `finish` may, since each of its results has an element of its own.
  bool finish_takes_tensors = false;
  ReduceKernelShape kernel;
  OperandVariants operands;
};

/// `type` names the reducer, from the global namespace.
std::string reduce_source(const UserSource& user, std::string_view type,
                          const ReduceVariant& variant, const Target& target);

/// That source up to its kernel. It is enough to learn the reducer's facts.
std::string reducer_probe(const UserSource& user, std::string_view type,
                          const ReduceVariant& variant, const Target& target,
                          std::string_view kernel_header = "prelude/reduce_entry");

}  // namespace weft::detail
