#include "kernels/reduce/source_reduce.hpp"

namespace weft::detail {

ReduceWalk SourceReduce::plan(const ReduceProblem& problem, const Request& request,
                              Scope scope) const {
  if (request.target.vendor == Vendor::cpu) {
    return {};
  }
  if (scope == Scope::call) {
    return walk_for_source(problem, request.options, text_->has_costly_totals());
  }
  return scope == Scope::set ? walk_for_source_set(problem, request.options)
                             : walk_for_source_batch(problem, request.target);
}

Code SourceReduce::load(const Planned& work, const Request& request) const {
  const ReduceVariant variant = variant_of(work);
  if (request.device == nullptr) {
    ReducerFacts facts{text_->likely_total_bytes(work.promoted()), false};
    if (request.purpose == Purpose::measure && request.target.vendor != Vendor::cpu) {
      facts = read_facts(CachedKernel::compile(source_of(variant, request.target)).binary).reducer;
    }
    return {.reducer = facts};
  }
  const CompiledKernel& kernel = loaded_.find_or_load(name(), request, variant, [&] {
    return CompiledKernel(source_of(variant, request.target), *request.device, true);
  });
  // One kernel has both passes.
  const KernelCode code{kernel.handle.get()};
  return {code, code, kernel.facts.reducer, kernel.declared()};
}

KernelSource SourceReduce::source_of(const ReduceVariant& variant, const Target& target) const {
  return kernel_source(
      "reduce", text_->user(),
      reduce_source(*text_->user(), text_->type_for(variant.inputs()), variant, target), target,
      variant.fast_math);
}

}  // namespace weft::detail
