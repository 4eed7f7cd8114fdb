#include "backends/host/scratch_folder.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <system_error>

#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail::host {
namespace {

[[noreturn]] void fail(std::string_view action, const std::string& path) {
  throw BackendError(text_of("the CPU's JIT cannot {} {}: {} (TMPDIR chooses the folder)", action,
                             path, std::generic_category().message(errno)));
}

}  // namespace

ScratchFolder::ScratchFolder() {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  // The path is made absolute so that a compiler cannot mistake it for an option.
  std::string pattern = std::filesystem::absolute(error ? "/tmp" : parent) / "weft-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    fail("create", pattern);
  }
  folder_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string ScratchFolder::write(std::string_view name, std::string_view contents) const {
  const std::filesystem::path file = folder_ / name;
  std::error_code reported_below;
  std::filesystem::create_directories(file.parent_path(), reported_below);
  std::ofstream stream(file, std::ios::binary);
  if (!stream.write(contents.data(), static_cast<std::streamsize>(contents.size())).flush()) {
    fail("write", file);
  }
  return file;
}

std::string ScratchFolder::read(std::string_view name) const {
  std::ifstream stream(folder_ / name, std::ios::binary);
  if (!stream) {
    fail("read", path(name));
  }
  return {std::istreambuf_iterator<char>(stream), std::istreambuf_iterator<char>()};
}

}  // namespace weft::detail::host
