#pragma once

#include "kernels/common/prebuilt.hpp"
#include "kernels/lines/work.hpp"

namespace weft::detail {

/// A reducer whose kernels for a scan or for segments were compiled with the user's program.
class PrebuiltLineFunction final : public LineProvider {
 public:
  /// `object` is the user's reducer. A function that is only planned needs none.
  PrebuiltLineFunction(const PrebuiltLines& kernels, std::shared_ptr<const void> object)
      : LineProvider(kernels.kernel == LineKernel::scan ? "scan" : "reduce", kernels.takes_position,
                     storages_of_reducer(kernels), std::span<const PrebuiltKernel>()),
        kernels_(kernels),
        object_(std::move(object)) {}

  DType check_types(LineProblem& problem, const Request& request) const override {
    const bool is_scan = kernels_.kernel == LineKernel::scan;
    check_prebuilt_call(name(), "reducer", is_scan ? "JitScan" : "JitReduce", request,
                        kernels_.along, kernels_.outputs, kernels_.inputs, false);
    for (int i = 0; i < kernels_.inputs && !is_scan; ++i) {
      if ((kernels_.host.finish_inputs >> i & 1) != 0 &&
          problem.operands[problem.outputs + i].is_tensor()) {
        refuse(name(), "input {} is a tensor, but finish takes it too, so it must be a scalar", i);
      }
    }
    const int room = kernels_.general.selectors;
    if (problem.selectors > room) {
      refuse(name(),
             "the inputs have {} of indices, but the reducer's kernels were built for {}; use a "
             "JitReduce",
             counted(problem.selectors, "tensor"), room);
    }
    // A spare selector reads nothing, and keeps everything.
    for (; problem.selectors < room && request.target.vendor != Vendor::cpu; ++problem.selectors) {
      problem.operands.push_back().use = Use::selector;
    }
    bind_declared_types(name(), problem, kernels_.host.dtypes);
    return kernels_.host.dtypes[0];
  }

  LineWalk plan(const LineProblem& problem, const Request& request,
                Scope /*scope*/) const override {
    return walk_for_prebuilt(problem, request.options, kernels_);
  }

  Code load(const Planned& work, const Request& request) const override {
    // Any launch but the first is a dependent one.
    return {work.on_cpu()
                ? KernelCode{&kernels_.host, nullptr, object_.get()}
                : load_prebuilt(request, work.kernel_plan().prebuilt->launch, object_.get(), true),
            {},
            kernels_.host.facts};
  }

 private:
  const PrebuiltLines& kernels_;
  std::shared_ptr<const void> object_;
};

}  // namespace weft::detail
