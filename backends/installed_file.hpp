// Finds a vendor's files without opening or running them: loading NVRTC takes many times as long
// as a hit in the disk cache.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

/// Says where a vendor's library may be. Each list has the best first.
struct LibrarySearch {
  /// Names the library in an error.
  std::string_view what;
  std::vector<std::string> file_names;
  /// The user's own choice. If it is not empty, nothing else is tried.
  std::string chosen = {};  // NOLINT(readability-redundant-member-init)
  /// The folders to try before the loader's path, and those to try after it.
  std::vector<std::string> early_folders = {};  // NOLINT(readability-redundant-member-init)
  std::vector<std::string> late_folders = {};   // NOLINT(readability-redundant-member-init)
};

/// Returns the library's path, or throws a BackendError that says where it is not. A copy that the
/// process has loaded wins, since it suits the driver and a second copy could clash with it.
std::string find_library(const LibrarySearch& search);

/// Returns the path of the first of `file_names` that the process has loaded.
std::optional<std::string> loaded_library(const std::vector<std::string>& file_names);

/// Makes later searches look in the folders where pip installs packages.
void set_package_roots(std::vector<std::string> roots);

/// Returns each of `subfolders` within each of those folders.
std::vector<std::string> package_folders(std::initializer_list<std::string_view> subfolders);

/// Returns the folders that match a pattern of the shell, with the highest version first.
std::vector<std::string> folders_matching(const std::string& pattern);

/// Returns the path of the first of `names` that is a program, searching PATH.
std::optional<std::string> find_program(std::span<const std::string> names);

/// Returns the file's real path, size and time of change, which differ between releases.
std::string file_identity(const std::string& path);

}  // namespace weft::detail
