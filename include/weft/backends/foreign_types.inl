// Gives a dtype to other libraries' types. dtype.hpp includes this.
#pragma once

#include <complex>

#include "weft/device/numbers/dtype.hpp"

// The vendors' types are declared here so that their headers are not needed.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8_e8m0;
struct __nv_fp4_e2m1;
struct hip_bfloat16;
struct __hip_bfloat16;
struct __hip_fp8_e4m3;
struct __hip_fp8_e5m2;
struct __hip_fp8_e4m3_fnuz;
struct __hip_fp8_e5m2_fnuz;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace weft::detail {

#define WEFT_FOREIGN_TYPE(Type, dtype) \
  template <>                          \
  inline constexpr int dtype_code<Type> = static_cast<int>(DType::dtype);
WEFT_FOREIGN_TYPE(std::complex<float>, c64)
WEFT_FOREIGN_TYPE(std::complex<double>, c128)
WEFT_FOREIGN_TYPE(__half, f16)
WEFT_FOREIGN_TYPE(__nv_bfloat16, bf16)
WEFT_FOREIGN_TYPE(__nv_fp8_e4m3, e4m3fn)
WEFT_FOREIGN_TYPE(__nv_fp8_e5m2, e5m2)
WEFT_FOREIGN_TYPE(__nv_fp8_e8m0, e8m0)
WEFT_FOREIGN_TYPE(__nv_fp4_e2m1, e2m1)
WEFT_FOREIGN_TYPE(hip_bfloat16, bf16)
WEFT_FOREIGN_TYPE(__hip_bfloat16, bf16)
WEFT_FOREIGN_TYPE(__hip_fp8_e4m3, e4m3fn)
WEFT_FOREIGN_TYPE(__hip_fp8_e5m2, e5m2)
WEFT_FOREIGN_TYPE(__hip_fp8_e4m3_fnuz, e4m3fnuz)
WEFT_FOREIGN_TYPE(__hip_fp8_e5m2_fnuz, e5m2fnuz)
#undef WEFT_FOREIGN_TYPE

}  // namespace weft::detail
