#include "python/src/source_results.hpp"

#include "core/operand_checks.hpp"
#include "core/promotion.hpp"

namespace weft::detail::python {
namespace {

Problem problem_of_inputs(const Call& call) {
  Problem problem;
  for (int position = 0; position < call.inputs.size(); ++position) {
    describe_operand(call, false, position, problem);
  }
  return problem;
}

DType promoted_inputs(const Call& call, const Options& options) {
  const Problem problem = problem_of_inputs(call);
  if (options.compute_type || problem.operands.empty()) {
    return options.compute_type.value_or(DType::f32);
  }
  return promoted_type(call.name, problem);
}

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

SourceResults::SourceResults(std::string_view entry, std::string_view source, bool is_reducer,
                             int outputs)
    : user_(std::make_shared<const UserSource>(entry, entry, source)),
      is_reducer_(is_reducer),
      outputs_(outputs) {
  if (outputs < 1 || outputs > max_operands) {
    refuse(entry, "outputs is {}, but must be from 1 to {}", outputs, max_operands);
  }
}

SourceResults::Declared SourceResults::declared(const Call& call, DType promoted,
                                                const Device& device, bool is_plan) const {
  const InputSignature signature = signature_of(call.inputs);
  if (const auto* known = known_.find([&](const auto& one) { return one.first == signature; })) {
    return known->second;
  }
  check_operand_limit(call.name, outputs_ + call.inputs.size());
  Probe probe{user_, is_reducer_, promoted, outputs_, {}};
  for (const ProblemOperand& input : problem_of_inputs(call).operands) {
    probe.inputs.push_back(OperandVariant{input.dtype, input.use, {}});
  }
  const nb::gil_scoped_release released;
  try {
    return known_.add({signature, probe.results(device)}).second;
  } catch (const Error&) {
    if (!is_plan) {
      throw;
    }
    return Declared(outputs_);
  }
}

std::vector<DType> SourceResults::dtypes(const Call& call, const Device& device,
                                         Request& request) const {
  const DType promoted = promoted_inputs(call, request.options);
  const auto is_t = [&](int result) {
    return user_->gives_only_t || !declared(call, promoted, device, request.is_plan)[result];
  };
  // A float may not hold an integer input, so it is taken only for a result that would become one.
  widen_for_dtypes(promoted, outputs_, request, [&](DType type, DType wanted, int result) {
    return turns_integers_to_floats(type, wanted) && !is_t(result) ? type : widened(type, wanted);
  });
  std::vector<DType> dtypes(outputs_, promoted);
  if (!request.dtypes && !user_->gives_only_t) {
    std::ranges::transform(declared(call, promoted, device, request.is_plan), dtypes.begin(),
                           [&](std::optional<DType> own) { return own.value_or(promoted); });
  }
  return dtypes;
}

std::vector<DType> built_in_dtypes(const BuiltInReducer& reducer, const Call& call,
                                   Request& request) {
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
  return std::vector(reducer.outputs, reducer.result_dtype(input, DType::f32));
}

}  // namespace weft::detail::python
