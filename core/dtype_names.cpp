#include "core/dtype_names.hpp"

#include <array>
#include <limits>

#include "core/support/errors.hpp"

namespace weft {
namespace detail {
namespace {

constexpr double two_to_the(int exponent) {
  double power = 1;
  for (int i = 0; i < (exponent < 0 ? -exponent : exponent); ++i) {
    power *= exponent < 0 ? 0.5 : 2;
  }
  return power;
}

template <class T>
constexpr FloatLimits limits_of() {
  if constexpr (is_small_float<T>) {
    using Layout = LayoutOf<T::format>;
    constexpr int steps = 1 << Layout::mantissa;
    constexpr int largest = Layout::largest;
    const double epsilon = two_to_the(-Layout::mantissa);
    return {(1 + ((largest % steps) * epsilon)) * two_to_the((largest / steps) - Layout::bias),
            two_to_the((Layout::mantissa == 0 ? 0 : 1) - Layout::bias), epsilon};
  } else if constexpr (is_native_float<T>) {
    using Limits = std::numeric_limits<T>;
    return {Limits::max(), Limits::min(), Limits::epsilon()};
  } else {
    return {};
  }
}

#define WEFT_INFO(name, Type, kind, bits, is_signed, compute, component, standard_name, code) \
  DTypeInfo{#name, #Type, standard_name, code, limits_of<TypeOf<DType::component>>()},
constexpr std::array dtype_infos = {WEFT_DTYPES(WEFT_INFO)};
#undef WEFT_INFO

template <class... Types>
constexpr bool sizes_match(List<Types...> /*types*/) {
  return ((sizeof(Types) == size_of(dtype_of<Types>)) && ...);
}
static_assert(sizes_match(ElementTypes{}), "a dtype's bytes are not those of its C++ type");

}  // namespace

void check_dtype(std::string_view call, DType dtype) {
  if (static_cast<int>(dtype) >= dtype_count) {
    refuse(call, "{} is not the number of a dtype", static_cast<int>(dtype));
  }
}

const DTypeInfo& info_of(DType dtype) {
  return dtype_infos[static_cast<int>(dtype)];
}

}  // namespace detail

std::string_view name_of(DType dtype) {
  detail::check_dtype("name_of", dtype);
  return detail::info_of(dtype).name;
}

}  // namespace weft
