// Finds a compiler's files without opening or running them: loading NVRTC takes many times as long
// as a hit in the disk cache.
#pragma once

#include <optional>
#include <span>
#include <string>

namespace weft::detail {

/// The first of `names` that is there. One with no folder is looked for among the libraries that
/// are loaded, then on the loader's path, though not in the loader's own cache.
std::optional<std::string> find_library(std::span<const std::string> names);

/// The same for programs, on PATH.
std::optional<std::string> find_program(std::span<const std::string> names);

/// The real path, size and time of change, which differ for another release.
std::string file_identity(const std::string& path);

}  // namespace weft::detail
