#include "kernels/common/probes.hpp"

#include "core/operand_checks.hpp"
#include "core/promotion.hpp"
#include "kernels/map/source.hpp"
#include "kernels/reduce/source.hpp"
#include "pipeline/load_kernel.hpp"

namespace weft::detail {

KernelSource Probe::source(const Target& target) const {
  OperandVariants operands;
  for (int i = 0; i < outputs; ++i) {
    // Every result converts to this dtype.
    operands.push_back(OperandVariant{DType::c128, Use::output, {}});
  }
  for (const OperandVariant& input : inputs) {
    operands.push_back(input);
  }
  if (!is_reducer) {
    return kernel_source("probe", user, map_probe(*user, {promoted, outputs, operands}, target),
                         target, false);
  }
  operands.push_back(OperandVariant{DType::i64, Use::index, {}});
  ReduceVariant variant(promoted, outputs, operands, true);
  // The call itself refuses that, unless it is a scan.
  variant.finish_takes_tensors = true;
  return kernel_source("probe", user, reducer_probe(*user, user->entry, variant, target), target,
                       false);
}

KernelFacts Probe::facts(const Device& device) const {
  return read_facts(CachedKernel::compile(for_device(source(device.target()), device)).binary);
}

std::vector<DType> Probe::results(const Device& device) const {
  std::vector dtypes(outputs, promoted);
  const DType t = compute_dtype(promoted);
  const KernelFacts own = facts(device);
  // For a narrow float, `T` is float. A result that is still float where `T` is double was
  // declared as float.
  std::optional<KernelFacts> wider;
  if (t != promoted && std::count(own.declared.begin(), own.declared.begin() + outputs, t) != 0) {
    Probe other = *this;
    other.promoted = kind_of(t) == Kind::complex ? DType::c128 : DType::f64;
    try {
      wider = other.facts(device);
    } catch (const Error&) {
      // Source that serves only one `T` cannot tell it from float.
      wider.reset();
    }
  }
  for (int i = 0; i < outputs; ++i) {
    if (own.declared[i] != t || (wider && wider->declared[i] == t)) {
      dtypes[i] = own.declared[i];
    }
  }
  return dtypes;
}

std::vector<DType> DeclaredResults::dtypes(const Device& device, const Inputs& inputs, int outputs,
                                           const Options& options) const {
  if (outputs < 1 || outputs > max_operands) {
    refuse(user_->entry, "outputs is {}, but must be from 1 to {}", outputs, max_operands);
  }
  check_operand_limit(user_->entry, outputs + inputs.size());
  const Problem problem = describe_inputs(user_->entry, inputs);
  Probe probe{user_,
              is_reducer_,
              options.compute_type ? *options.compute_type : promoted_type(user_->entry, problem),
              outputs,
              {}};
  if (user_->gives_only_t) {
    return std::vector(outputs, probe.promoted);
  }
  for (const ProblemOperand& input : problem.operands) {
    probe.inputs.push_back(OperandVariant::of(input));
  }
  const auto* known = known_.find([&](const auto& one) { return one.first == probe; });
  return (known != nullptr ? *known : known_.add({probe, probe.results(device)})).second;
}

}  // namespace weft::detail
