// Asks a compiler for the types that source text declares, before there is a kernel to tell them.
#pragma once

#include <optional>
#include <vector>

#include "jit/cache/kernel_cache.hpp"
#include "jit/kernel_facts.hpp"
#include "kernels/common/generated_text.hpp"

namespace weft::detail {

/// One instantiation of a user's entry or reducer.
struct Probe {
  KernelSource source(const Target& target) const;
  /// Compiles that source, or finds it in a cache.
  KernelFacts facts(const Device& device) const;
  /// The dtype of each result, or nothing for one that is `T`.
  std::vector<std::optional<DType>> results(const Device& device) const;

  std::shared_ptr<const UserSource> user;
  bool is_reducer;
  DType promoted;
  int outputs;
  OperandVariants inputs;
};

}  // namespace weft::detail
