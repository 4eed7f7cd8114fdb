#include "kernels/reduce/source_reduce.hpp"

namespace weft::detail {

std::vector<DType> SourceReduce::result_dtypes(const Device& device, const Inputs& inputs,
                                               int outputs, const Options& options) const {
  if (built_in_ == nullptr) {
    return results_.dtypes(device, inputs, outputs, options);
  }
  const DType input =
      options.compute_type.value_or(inputs.empty() ? DType::f32 : inputs[0].view().dtype());
  return std::vector(built_in_->outputs, built_in_->result_dtype(input, DType::f32));
}

DType SourceReduce::check_types(ReduceProblem& problem, const Request& request) const {
  const Options& options = request.options;
  if (built_in_ == nullptr) {
    return user_->is_own ? unused_t : choose_promoted_type(name(), problem, options.compute_type);
  }
  // A scalar beside the tensor is var_mean's correction, which has no say in the type.
  const bool reads_tensor =
      problem.operands.size() > problem.outputs && problem.operands[problem.outputs].is_tensor();
  const DType promoted = options.compute_type || !reads_tensor
                             ? choose_promoted_type(name(), problem, options.compute_type)
                             : built_in_->parameter_dtype(problem.operands[problem.outputs].dtype,
                                                          float_for_integers(problem));
  if (kind_of(promoted) == Kind::complex && !built_in_->takes_complex) {
    refuse(name(), "it takes real numbers, but the compute type is {}", compute_dtype(promoted));
  }
  return promoted;
}

ReduceWalk SourceReduce::plan(const ReduceProblem& problem, const Request& request,
                              Scope scope) const {
  if (request.target.vendor == Vendor::cpu) {
    return {};
  }
  if (scope == Scope::call) {
    return walk_for_source(problem, request.options, has_costly_totals_);
  }
  return scope == Scope::set ? walk_for_source_set(problem, request.options)
                             : walk_for_source_batch(problem, request.target);
}

Code SourceReduce::load(const Planned& work, const Request& request) const {
  const ReduceVariant variant = variant_of(work);
  if (request.device == nullptr) {
    // Without a compiler, a user's accumulator is taken to be one T.
    ReducerFacts facts{built_in_ != nullptr ? built_in_->total_bytes(work.promoted())
                                            : size_of(variant.compute_type()),
                       false};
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
  std::string type = user_->entry;
  if (built_in_ != nullptr) {
    const bool has_scalar =
        !built_in_->type_with_scalar.empty() && variant.operands.size() == variant.outputs + 2;
    type = text_of("weft::{}", has_scalar ? built_in_->type_with_scalar : built_in_->type);
  }
  return kernel_source(user_, reduce_source(*user_, type, variant, target), target,
                       variant.fast_math);
}

}  // namespace weft::detail
