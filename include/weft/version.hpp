#pragma once

#include <string_view>

namespace weft {

/// Of the library that is linked, such as "0.1.0".
std::string_view version();
/// The WEFT_BACKEND that it was built with: "CUDA", "HIP" or "HOST".
std::string_view backend();

}  // namespace weft
