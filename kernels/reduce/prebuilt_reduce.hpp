#pragma once

#include "kernels/common/prebuilt.hpp"
#include "kernels/reduce/work.hpp"

namespace weft::detail {

/// A reducer whose few kernels were compiled with the user's program.
class PrebuiltReduce final : public ReduceProvider {
 public:
  /// `object` is the user's reducer. A function that is only planned needs none.
  PrebuiltReduce(const PrebuiltReducer& reducer, std::shared_ptr<const void> object)
      : ReduceProvider("reduce", reducer.takes_position, storages_of_reducer(reducer),
                       reducer.lists),
        reducer_(reducer),
        object_(std::move(object)) {}

  DType check_types(ReduceProblem& problem, const Request& request) const override {
    check_prebuilt_call(name(), "reducer", "JitReduce", request, reducer_.along, reducer_.outputs,
                        reducer_.inputs, false);
    for (int i = reducer_.inputs - reducer_.finish_scalars; i < reducer_.inputs; ++i) {
      if (problem.operands[problem.outputs + i].is_tensor()) {
        refuse(name(), "input {} is a tensor, but finish takes it too, so it must be a scalar", i);
      }
    }
    bind_declared_types(name(), problem, reducer_.host.dtypes);
    return reducer_.host.dtypes[0];
  }

  ReduceWalk plan(const ReduceProblem& problem, const Request& request,
                  Scope scope) const override {
    if (request.target.vendor == Vendor::cpu) {
      return {};
    }
    return scope == Scope::batch ? walk_for_prebuilt_batch(problem, reducer_)
                                 : walk_for_prebuilt(problem, request.options, reducer_);
  }

  Code load(const Planned& work, const Request& request) const override {
    if (work.on_cpu()) {
      return {{&reducer_.host, nullptr, object_.get()}, {}, reducer_.host.facts};
    }
    return {load_prebuilt(request, work.kernel_plan().prebuilt->launch, object_.get(),
                          request.options.dependent_launch),
            load_prebuilt(request, reducer_.combine_partials, object_.get(), true),
            reducer_.host.facts};
  }

 private:
  const PrebuiltReducer& reducer_;
  std::shared_ptr<const void> object_;
};

}  // namespace weft::detail
