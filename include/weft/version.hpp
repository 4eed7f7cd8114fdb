#pragma once

#include <string_view>

namespace weft {

/// Returns the version of the library that is linked, such as "0.1.0".
std::string_view version();
/// Returns the WEFT_BACKEND that the library was built with: "CUDA", "HIP" or "HOST".
std::string_view backend();

}  // namespace weft
