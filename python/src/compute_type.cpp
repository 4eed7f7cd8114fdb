#include "python/src/compute_type.hpp"

#include "core/operand_checks.hpp"
#include "core/promotion.hpp"

namespace weft::detail::python {
namespace {

/// The type to compute in for a result of dtype `wanted`. It stays real or complex as `type` is.
DType widened(DType type, DType wanted) {
  const DType part = component_of(wanted);
  return can_promote(type, part) && promote(component_of(type), part) == part ? promote(type, part)
                                                                              : type;
}

bool turns_integers_to_floats(DType type, DType wanted) {
  return kind_of(type) < Kind::floating && kind_of(wanted) >= Kind::floating;
}

/// Sets the request's compute type, unless it has one. `widen(type, wanted, result)` gives the type
/// that one result asks for.
template <class Widen>
void widen_for_dtypes(DType promoted, int outputs, Request& request, Widen widen) {
  if (!request.dtypes || request.options.compute_type) {
    return;
  }
  const std::vector<DType>& wanted = *request.dtypes;
  DType type = promoted;
  for (int i = 0; i < outputs && !wanted.empty(); ++i) {
    type = widen(type, wanted[i % wanted.size()], i);
  }
  if (type != promoted) {
    request.options.compute_type = type;
  }
}

}  // namespace

DType promoted_inputs(const Call& call, const Options& options) {
  return options.compute_type ? *options.compute_type
                              : promoted_type(call.name, describe_inputs(call.name, call.inputs));
}

void widen_for_source(DType promoted, const std::vector<ResultType>& results, Request& request) {
  // A float may not hold an integer input, so it is taken only for a result that would become one.
  widen_for_dtypes(promoted, static_cast<int>(results.size()), request,
                   [&](DType type, DType wanted, int result) {
                     return turns_integers_to_floats(type, wanted) &&
                                    results[result].dtype != promoted
                                ? type
                                : widened(type, wanted);
                   });
}

void widen_for_built_in(const BuiltInReducer& reducer, const Call& call, Request& request) {
  using Gives = BuiltInReducer::Gives;
  // A scalar beside the tensor is var_mean's correction, which has no say.
  const DType input = request.options.compute_type.value_or(
      call.inputs.empty() ? DType::f32 : call.inputs[0].view().dtype());
  widen_for_dtypes(input, reducer.outputs, request, [&](DType type, DType wanted, int /*result*/) {
    if (turns_integers_to_floats(type, wanted)) {
      // Only a sum or a product would wrap as an integer. In f32 it would lose more than it need.
      return reducer.gives == Gives::widened ? DType::f64 : type;
    }
    return reducer.gives == Gives::index || reducer.gives == Gives::boolean ? type
                                                                            : widened(type, wanted);
  });
}

}  // namespace weft::detail::python
