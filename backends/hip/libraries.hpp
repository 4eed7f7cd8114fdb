// Finds ROCm's libraries, which all have to come from one installation.
#pragma once

#include <string>

namespace weft::detail::hip {

/// Each returns a path or throws a BackendError. The first answer is kept.
const std::string& runtime_path();
const std::string& hiprtc_path();
const std::string& comgr_path();

}  // namespace weft::detail::hip
