// Notices a GPU that weft cannot use, so that a program does not run on the CPU unawares.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weft::detail {

/// Returns a line that says why the CPU is used, if a GPU's kernel driver has a file in `devices`.
/// With no such file it returns nothing.
std::string unused_gpu_warning(std::string_view reason,
                               const std::filesystem::path& devices = "/dev");

}  // namespace weft::detail
