// Asks a compiler for the types that source text declares, before there is a kernel to tell them.
#pragma once

#include <optional>
#include <vector>

#include "core/support/append_only_list.hpp"
#include "jit/kernel_facts.hpp"
#include "kernels/common/generated_text.hpp"
#include "weft/result_type.hpp"

namespace weft::detail {

/// One instantiation of a user's entry or reducer.
struct Probe {
  KernelSource source(const Target& target) const;
  /// Compiles that source, or finds it in a cache.
  KernelFacts facts(const Device& device) const;
  /// Returns each result's declared dtype, or the promoted type for one that is `T`.
  std::vector<DType> results(const Device& device) const;

  friend bool operator==(const Probe&, const Probe&) = default;

  std::shared_ptr<const UserSource> user;
  bool is_reducer;
  DType promoted;
  int outputs;
  OperandVariants inputs;
};

inline std::vector<ResultType> of_shape(const Dims& shape, const std::vector<DType>& dtypes) {
  std::vector<ResultType> types;
  types.reserve(dtypes.size());
  for (const DType dtype : dtypes) {
    types.push_back({dtype, shape});
  }
  return types;
}

/// Finds the dtypes of the results of a user's source text, and remembers them.
class DeclaredResults {
 public:
  DeclaredResults(std::shared_ptr<const UserSource> user, bool is_reducer)
      : user_(std::move(user)), is_reducer_(is_reducer) {}

  std::vector<DType> dtypes(const Device& device, const Inputs& inputs, int outputs,
                            const Options& options) const;

 private:
  std::shared_ptr<const UserSource> user_;
  bool is_reducer_;
  mutable AppendOnlyList<std::pair<Probe, std::vector<DType>>> known_;
};

}  // namespace weft::detail
