#include "kernels/common/probes.hpp"

#include "backends/targets.hpp"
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
  return {user,
          {is_reducer ? reducer_probe(*user, user->entry, {promoted, outputs, operands}, target)
                      : map_probe(*user, {promoted, outputs, operands}, target),
           target, false, false},
          &compiler_for(target)};
}

KernelFacts Probe::facts(const Device& device) const {
  return read_facts(CachedKernel::compile(for_device(source(device.target()), device)).binary);
}

std::vector<std::optional<DType>> Probe::results(const Device& device) const {
  std::vector<std::optional<DType>> dtypes(outputs);
  if (user->gives_only_t) {
    return dtypes;
  }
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

}  // namespace weft::detail
