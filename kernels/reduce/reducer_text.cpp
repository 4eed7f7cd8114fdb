#include "kernels/reduce/reducer_text.hpp"

#include "core/promotion.hpp"
#include "core/support/errors.hpp"
#include "jit/tokens.hpp"

namespace weft::detail {

std::shared_ptr<const ReducerText> ReducerText::of(std::string_view caller, std::string_view entry,
                                                   std::string_view source) {
  const auto user = std::make_shared<const UserSource>(caller, entry, source);
  return std::make_shared<const ReducerText>(
      user, may_mention(user->text, {"Index", "ArgMax", "ArgMin"}), false);
}

std::shared_ptr<const ReducerText> ReducerText::of(std::string_view caller,
                                                   std::string_view built_in) {
  const BuiltInReducer& named = BuiltInReducer::named(built_in, caller);
  auto text = std::make_shared<ReducerText>(std::make_shared<const UserSource>(named.name),
                                            named.takes_position(), named.has_costly_totals());
  text->built_in_ = &named;
  return text;
}

std::vector<DType> ReducerText::result_dtypes(const Device& device, const Inputs& inputs,
                                              int outputs, const Options& options) const {
  if (built_in_ == nullptr) {
    return results_.dtypes(device, inputs, outputs, options);
  }
  const DType input =
      options.compute_type.value_or(inputs.empty() ? DType::f32 : inputs[0].view().dtype());
  return std::vector(built_in_->outputs, built_in_->result_dtype(input, DType::f32));
}

DType ReducerText::promoted_for(const Problem& problem, const Options& options) const {
  const std::string_view name = user_->entry;
  if (built_in_ == nullptr) {
    return user_->is_own ? unused_t : choose_promoted_type(name, problem, options.compute_type);
  }
  // A scalar beside the tensor is var_mean's correction, which has no say in the type.
  const bool reads_tensor =
      problem.operands.size() > problem.outputs && problem.operands[problem.outputs].is_tensor();
  const DType promoted = options.compute_type || !reads_tensor
                             ? choose_promoted_type(name, problem, options.compute_type)
                             : built_in_->parameter_dtype(problem.operands[problem.outputs].dtype,
                                                          float_for_integers(problem));
  if (kind_of(promoted) == Kind::complex && !built_in_->takes_complex) {
    refuse(name, "it takes real numbers, but the compute type is {}", compute_dtype(promoted));
  }
  return promoted;
}

int ReducerText::likely_total_bytes(DType promoted) const {
  return built_in_ != nullptr ? built_in_->total_bytes(promoted) : size_of(compute_dtype(promoted));
}

std::string ReducerText::type_for(int inputs) const {
  if (built_in_ == nullptr) {
    return user_->entry;
  }
  const bool has_scalar = !built_in_->type_with_scalar.empty() && inputs == 2;
  return text_of("weft::{}", has_scalar ? built_in_->type_with_scalar : built_in_->type);
}

}  // namespace weft::detail
