#include "kernels/reduce/reducer_text.hpp"

#include "core/promotion.hpp"
#include "core/support/errors.hpp"
#include "jit/prelude_choice.hpp"

namespace weft::detail {

ReducerText::ReducerText(std::shared_ptr<const UserSource> source)
    : user(std::move(source)), may_take_index(may_name(user->text, {"Index", "ArgM"})) {}

ReducerText::ReducerText(std::string_view built_in)
    : may_take_index(built_in.starts_with("arg")), built_in_(&BuiltInReducer::named(built_in)) {
  user = std::make_shared<const UserSource>(built_in);
}

DType ReducerText::promoted_for(const Problem& problem, std::optional<DType> requested) const {
  const bool reads_tensor =
      problem.operands.size() > problem.outputs && problem.operands[problem.outputs].is_tensor();
  if (built_in_ == nullptr || requested || !reads_tensor) {
    return choose_promoted_type(user->entry, problem, requested);
  }
  return built_in_->parameter_dtype(problem.operands[problem.outputs].dtype,
                                    float_for_integers(problem));
}

std::string ReducerText::type_for(const Problem& problem, DType compute_type) const {
  if (built_in_ == nullptr) {
    return user->entry;
  }
  if (kind_of(compute_type) == Kind::complex && !built_in_->takes_complex) {
    refuse(user->entry, "it takes real numbers, but the compute type is {}", compute_type);
  }
  const bool has_scalar =
      !built_in_->type_with_scalar.empty() && problem.operands.size() == problem.outputs + 2;
  return text_of("weft::{}", has_scalar ? built_in_->type_with_scalar : built_in_->type);
}

}  // namespace weft::detail
