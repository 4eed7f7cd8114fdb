// Finds a compiler's files without opening or running them: loading NVRTC takes many times as long
// as a hit in the disk cache.
#pragma once

#include <optional>
#include <span>
#include <string>

namespace weft::detail {

/// Returns the path of the first of `names` that exists. A name with no folder is looked for among
/// the loaded libraries, then on the loader's path, though not in the loader's own cache.
std::optional<std::string> find_library(std::span<const std::string> names);

/// Returns the path of the first of `names` that is a program, searching PATH.
std::optional<std::string> find_program(std::span<const std::string> names);

/// Returns the file's real path, size and time of change, which differ between releases.
std::string file_identity(const std::string& path);

}  // namespace weft::detail
