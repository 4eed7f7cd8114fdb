#include "core/dtype_names.hpp"

#include <array>

#include "core/support/errors.hpp"

namespace weft {
namespace {

struct Names {
  std::string_view dtype;
  std::string_view cpp;
};

constexpr std::array<Names, detail::dtype_count> names = {{
    {"boolean", "bool"},
    {"i8", "signed char"},
    {"i16", "short"},
    {"i32", "int"},
    {"i64", "long long"},
    {"u8", "unsigned char"},
    {"u16", "unsigned short"},
    {"u32", "unsigned"},
    {"u64", "unsigned long long"},
    {"f16", "weft::f16"},
    {"bf16", "weft::bf16"},
    {"f32", "float"},
    {"f64", "double"},
    {"c32", "weft::complex<weft::f16>"},
    {"c64", "weft::complex<float>"},
    {"c128", "weft::complex<double>"},
    {"e4m3fn", "weft::e4m3fn"},
    {"e5m2", "weft::e5m2"},
    {"e4m3fnuz", "weft::e4m3fnuz"},
    {"e5m2fnuz", "weft::e5m2fnuz"},
}};

}  // namespace

std::string_view name_of(DType dtype) {
  detail::check_dtype("name_of", dtype);
  return names[static_cast<int>(dtype)].dtype;
}

namespace detail {

void check_dtype(std::string_view call, DType dtype) {
  if (static_cast<int>(dtype) >= dtype_count) {
    refuse(call, "{} is not the number of a dtype", static_cast<int>(dtype));
  }
}

std::string_view cpp_name_of(DType dtype) {
  return names[static_cast<int>(dtype)].cpp;
}

}  // namespace detail
}  // namespace weft
