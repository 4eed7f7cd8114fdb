#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/support/pinned.hpp"

namespace weft::detail::host {

/// A new folder under TMPDIR that only the user can enter, removed with its contents at the end.
class ScratchFolder : Pinned {
 public:
  ScratchFolder();
  ~ScratchFolder();

  std::string path(std::string_view name) const { return folder_ / name; }
  /// Writes a file, making any folders in `name` too, and returns its path.
  std::string write(std::string_view name, std::string_view contents) const;
  std::string read(std::string_view name) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace weft::detail::host
