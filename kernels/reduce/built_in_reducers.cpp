#include "kernels/reduce/built_in_reducers.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/support/errors.hpp"

namespace weft::detail {

constinit const BuiltInReducer BuiltInReducer::centred_variance = {
    "centred_variance", "detail::CentredVariance", Gives::floating, false, false, 2};

constinit const BuiltInReducer BuiltInReducer::softmax_totals = {
    "softmax_totals", "detail::SoftmaxTotals", Gives::floating, false, false, 2};

const BuiltInReducer& BuiltInReducer::named(std::string_view name, std::string_view caller) {
  static constexpr std::array<BuiltInReducer, 12> all = {{
      {"sum", "Sum", Gives::widened, true},
      {"product", "Product", Gives::widened, true},
      {"mean", "Mean", Gives::floating, true},
      {"min", "Min", Gives::same, false, true},
      {"max", "Max", Gives::same, false, true},
      {"argmin", "ArgMin", Gives::index, false, true, 2},
      {"argmax", "ArgMax", Gives::index, false, true, 2},
      {"any", "Any", Gives::boolean, true},
      {"all", "All", Gives::boolean, true},
      {"var_mean", "VarMean", Gives::floating, false, false, 4, 2, "detail::CorrectedVarMean"},
      {"norm", "Norm", Gives::magnitude, true},
      {"logsumexp", "LogSumExp", Gives::floating, false, false, 2},
  }};
  const auto* found = std::ranges::find(all, name, &BuiltInReducer::name);
  if (found == all.end()) {
    std::vector<std::string_view> names(all.size());
    std::ranges::transform(all, names.begin(), &BuiltInReducer::name);
    refuse(caller, "\"{:.100}\" is not a built-in reducer, and no source was given; there are {}",
           name, joined(names, ", "));
  }
  return *found;
}

DType BuiltInReducer::result_dtype(DType input, DType usual_float) const {
  const bool is_integral = kind_of(input) < Kind::floating;
  switch (gives) {
    case Gives::widened:
      return !is_integral ? input
                          : (input == DType::boolean || is_signed(input) ? DType::i64 : DType::u64);
    case Gives::floating:
      return is_integral ? usual_float : input;
    case Gives::magnitude:
      return is_integral ? usual_float : component_of(input);
    case Gives::index:
      return DType::i64;
    case Gives::boolean:
      return DType::boolean;
    default:
      return input;
  }
}

bool BuiltInReducer::averages_in_double(DType parameter) const {
  return (gives == Gives::floating || gives == Gives::magnitude) &&
         kind_of(parameter) < Kind::floating && (size_of(parameter) >= 4 || name == "mean");
}

DType BuiltInReducer::parameter_dtype(DType input, DType usual_float) const {
  const bool gives_double = result_dtype(input, usual_float) == DType::f64;
  return gives_double && kind_of(input) < Kind::floating && !averages_in_double(input) ? DType::f64
                                                                                       : input;
}

int BuiltInReducer::total_bytes(DType parameter) const {
  const DType number = compute_dtype(
      result_dtype(parameter, averages_in_double(parameter) ? DType::f64 : DType::f32));
  return totals * std::max(size_of(number), 4);
}

}  // namespace weft::detail
