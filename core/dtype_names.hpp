#pragma once

#include <string_view>

#include "weft/dtype.hpp"

namespace weft::detail {

struct FloatLimits {
  double max;
  double smallest_normal;
  double epsilon;
};

/// What only the host reads from a dtype's line in `WEFT_DTYPES`.
struct DTypeInfo {
  std::string_view name;
  std::string_view cpp_name;
  /// The name in NumPy, PyTorch and JAX.
  std::string_view standard_name;
  /// DLPack tells dtypes with the same code apart by their size.
  u8 dlpack_code;
  /// A complex dtype has the limits of its components. They are 0 for integers and booleans.
  FloatLimits limits;
};

/// Refuses a number that was cast to DType and names no dtype.
void check_dtype(std::string_view call, DType dtype);

/// Requires a dtype that passes check_dtype().
const DTypeInfo& info_of(DType dtype);

/// Returns the type's name in generated source.
inline std::string_view cpp_name_of(DType dtype) {
  return info_of(dtype).cpp_name;
}

}  // namespace weft::detail
