#pragma once

#include "kernels/common/prebuilt.hpp"
#include "kernels/map/work.hpp"

namespace weft::detail {

/// A map whose few kernels were compiled with the user's program.
class LambdaMap final : public MapProvider {
 public:
  /// `object` is the user's lambda. A function that is only planned needs none.
  LambdaMap(const Lambda& lambda, std::shared_ptr<const void> object)
      : MapProvider(lambda.takes_position ? "map_indexed" : "map", lambda.takes_position,
                    storages_of(lambda), lambda.lists),
        lambda_(lambda),
        object_(std::move(object)) {}

  WorkPointer bind(const Request& request) const override {
    check_prebuilt_call(name(), "function", "JitMap", request, lambda_.rows[0], lambda_.outputs,
                        lambda_.parameters - (lambda_.takes_position ? 1 : 0),
                        lambda_.takes_position);
    return MapProvider::bind(request);
  }

  DType check_types(Problem& problem, const Request& /*request*/) const override {
    if (problem.selectors > lambda_.rows.back().selectors) {
      refuse(name(),
             "an operand is indexed or masked, but the function's kernels were built for operands "
             "that are not");
    }
    for (int i = problem.outputs; i < problem.values(); ++i) {
      const ProblemOperand& input = problem.operands[i];
      const ParameterKind kind = lambda_.kinds[i - problem.outputs];
      if ((input.use == Use::whole) != (kind != ParameterKind::number)) {
        refuse(name(), "{} is {}whole, but its parameter is {} weft::Whole", input.label(),
               input.use == Use::whole ? "" : "not ", input.use == Use::whole ? "no" : "a");
      }
      if (kind == ParameterKind::real_whole && kind_of(input.element_dtype()) == Kind::complex) {
        refuse(name(), "{} is {}, but its parameter has a real type", input.label(),
               input.element_dtype());
      }
    }
    bind_declared_types(name(), problem, lambda_.host.dtypes);
    return lambda_.host.dtypes[0];
  }

  MapPlan plan(const Problem& problem, const Request& request, Scope scope) const override {
    return (scope == Scope::batch ? plan_lambda_batch : plan_lambda_map)(
        problem, {name(), request.target, request.options}, lambda_);
  }

  Code load(const Planned& work, const Request& request) const override {
    return {work.on_cpu() ? KernelCode{&lambda_.host, nullptr, object_.get()}
                          : load_prebuilt(request, work.kernel_plan().prebuilt->launch,
                                          object_.get(), request.options.dependent_launch)};
  }

 private:
  static Storages storages_of(const Lambda& lambda) {
    const auto [shortest, longest] =
        std::ranges::minmax_element(lambda.rows, {}, &PrebuiltKernel::vector);
    return {true, shortest->vector > 1 ? longest->vector : 0,
            std::span(lambda.rows.back().dtypes, lambda.outputs + lambda.parameters),
            lambda.host.dtypes, lambda.takes_position ? 1 : 0};
  }

  Lambda lambda_;
  std::shared_ptr<const void> object_;
};

}  // namespace weft::detail
