#include "jit/reducer_text.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/errors.hpp"
#include "jit/prelude_choice.hpp"

namespace weft::detail {

struct ReducerText::BuiltIn {
  std::string_view name;
  std::string_view type;
  bool takes_complex;
  /// For a call with a second input.
  std::string_view type_with_scalar = {};  // NOLINT(readability-redundant-member-init)
};

ReducerText::ReducerText(std::shared_ptr<const UserSource> source)
    : user(std::move(source)), may_take_index(may_name(user->text, {"Index", "ArgM"})) {}

ReducerText::ReducerText(std::string_view built_in) : may_take_index(built_in.starts_with("arg")) {
  static constexpr std::array<BuiltIn, 12> all = {{
      {"sum", "Sum", true},
      {"product", "Product", true},
      {"mean", "Mean", true},
      {"min", "Min", false},
      {"max", "Max", false},
      {"argmin", "ArgMin", false},
      {"argmax", "ArgMax", false},
      {"any", "Any", true},
      {"all", "All", true},
      {"var_mean", "VarMean", false, "detail::CorrectedVarMean"},
      {"norm", "Norm", true},
      {"logsumexp", "LogSumExp", false},
  }};
  built_in_ = std::ranges::find(all, built_in, &BuiltIn::name);
  if (built_in_ == all.end()) {
    std::vector<std::string_view> names(all.size());
    std::ranges::transform(all, names.begin(), &BuiltIn::name);
    refuse("JitReduce",
           "\"{:.100}\" is not a built-in reducer, and no source was given; there are {}", built_in,
           joined(names, ", "));
  }
  user = std::make_shared<const UserSource>(built_in);
}

std::string ReducerText::type_for(const MapProblem& problem, DType compute_type) const {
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
