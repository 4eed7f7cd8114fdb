#include "jit/built_in_reducers.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/errors.hpp"

namespace weft::detail {

const BuiltInReducer& BuiltInReducer::named(std::string_view name) {
  static constexpr std::array<BuiltInReducer, 12> all = {{
      {"sum", "Sum", Gives::widened, true},
      {"product", "Product", Gives::widened, true},
      {"mean", "Mean", Gives::floating, true},
      {"min", "Min", Gives::same, false, true},
      {"max", "Max", Gives::same, false, true},
      {"argmin", "ArgMin", Gives::index, false, true},
      {"argmax", "ArgMax", Gives::index, false, true},
      {"any", "Any", Gives::boolean, true},
      {"all", "All", Gives::boolean, true},
      {"var_mean", "VarMean", Gives::floating, false, false, 2, "detail::CorrectedVarMean"},
      {"norm", "Norm", Gives::magnitude, true},
      {"logsumexp", "LogSumExp", Gives::floating, false},
  }};
  const auto* found = std::ranges::find(all, name, &BuiltInReducer::name);
  if (found == all.end()) {
    std::vector<std::string_view> names(all.size());
    std::ranges::transform(all, names.begin(), &BuiltInReducer::name);
    refuse("JitReduce",
           "\"{:.100}\" is not a built-in reducer, and no source was given; there are {}", name,
           joined(names, ", "));
  }
  return *found;
}

DType BuiltInReducer::result_dtype(DType input) const {
  const bool is_integral = kind_of(input) < Kind::floating;
  switch (gives) {
    case Gives::widened:
      return !is_integral ? input
                          : (input == DType::boolean || is_signed(input) ? DType::i64 : DType::u64);
    case Gives::floating:
      return is_integral ? DType::f32 : input;
    case Gives::magnitude:
      return is_integral ? DType::f32 : part_of(input);
    case Gives::index:
      return DType::i64;
    case Gives::boolean:
      return DType::boolean;
    default:
      return input;
  }
}

}  // namespace weft::detail
