// The dtypes of the new results of source text, and the type that it computes them in.
#pragma once

#include "core/signature.hpp"
#include "core/support/append_only_list.hpp"
#include "kernels/common/probes.hpp"
#include "kernels/reduce/built_in_reducers.hpp"
#include "python/src/function.hpp"

namespace weft::detail::python {

/// For a user's entry or reducer.
class SourceResults {
 public:
  SourceResults(std::string_view entry, std::string_view source, bool is_reducer, int outputs);

  /// Each has the type that the source declares, or the promoted type where that is `T`.
  std::vector<DType> dtypes(const Call& call, const Device& device, Request& request) const;

 private:
  using Declared = std::vector<std::optional<DType>>;

  Declared declared(const Call& call, DType promoted, const Device& device, bool is_plan) const;

  std::shared_ptr<const UserSource> user_;
  bool is_reducer_;
  int outputs_;
  mutable AppendOnlyList<std::pair<InputSignature, Declared>> known_;
};

std::vector<DType> built_in_dtypes(const BuiltInReducer& reducer, const Call& call,
                                   Request& request);

}  // namespace weft::detail::python
