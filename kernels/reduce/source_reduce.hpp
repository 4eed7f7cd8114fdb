#pragma once

#include "kernels/common/probes.hpp"
#include "kernels/reduce/built_in_reducers.hpp"
#include "kernels/reduce/source.hpp"
#include "kernels/reduce/work.hpp"

namespace weft::detail {

/// A reducer that is compiled at run time.
class SourceReduce final : public ReduceProvider {
 public:
  /// Takes a user's source text, or a fusion's stage. Operands are planned before the text is
  /// compiled, so `may_take_position` must err on the side of true.
  SourceReduce(const std::shared_ptr<const UserSource>& user, bool may_take_position,
               bool has_costly_totals = false)
      : ReduceProvider(user->entry, may_take_position),
        user_(user),
        has_costly_totals_(has_costly_totals),
        results_(user, true) {}
  explicit SourceReduce(const BuiltInReducer& built_in)
      : SourceReduce(std::make_shared<const UserSource>(built_in.name), built_in.takes_position(),
                     built_in.has_costly_totals()) {
    built_in_ = &built_in;
  }

  /// `outputs` is the number that a user's reducer gives.
  std::vector<DType> result_dtypes(const Device& device, const Inputs& inputs, int outputs,
                                   const Options& options) const;

  DType check_types(ReduceProblem& problem, const Request& request) const override;
  ReduceWalk plan(const ReduceProblem& problem, const Request& request, Scope scope) const override;
  Code load(const Planned& work, const Request& request) const override;
  std::optional<KernelSource> source(const Planned& work) const override {
    return source_of(variant_of(work), work.target());
  }

 private:
  static ReduceVariant variant_of(const Planned& work) {
    return {work.problem(), work.kernel_plan(), work.promoted(), work.options().fast_math};
  }
  KernelSource source_of(const ReduceVariant& variant, const Target& target) const;

  std::shared_ptr<const UserSource> user_;
  bool has_costly_totals_;
  const BuiltInReducer* built_in_ = nullptr;
  LoadedKernels<ReduceVariant> loaded_;
  DeclaredResults results_;
};

}  // namespace weft::detail
