#pragma once

#include "kernels/reduce/reducer_text.hpp"
#include "kernels/reduce/source.hpp"
#include "kernels/reduce/work.hpp"

namespace weft::detail {

/// Reduces axes by a reducer that is compiled at run time.
class SourceReduce final : public ReduceProvider {
 public:
  explicit SourceReduce(const std::shared_ptr<const ReducerText>& text)
      : ReduceProvider(text->user()->entry, text->may_take_position()), text_(text) {}

  DType check_types(ReduceProblem& problem, const Request& request) const override {
    return text_->promoted_for(problem, request.options);
  }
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

  std::shared_ptr<const ReducerText> text_;
  LoadedKernels<ReduceVariant> loaded_;
};

}  // namespace weft::detail
