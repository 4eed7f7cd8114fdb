#include "backends/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "backends/installed_file.hpp"
#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail {

SharedLibrary::SharedLibrary(std::string_view what, std::span<const std::string> paths) {
  // The cache identifies the compiler by the file that find_library gives, so that is tried first.
  if (const std::optional<std::string> found = find_library(paths)) {
    handle_ = dlopen(found->c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      return;
    }
  }
  std::string reasons;
  for (const std::string& path : paths) {
    handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      return;
    }
    reasons +=
        text_of("\n  {}", dlerror());  // NOLINT(concurrency-mt-unsafe): glibc's is per thread.
  }
  throw BackendError(text_of("cannot open {}:{}", what, reasons));
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) {
    throw BackendError(
        text_of("{} has no {}, so it is too old or the wrong library", path(), name));
  }
  return address;
}

void SharedLibrary::close() const {
  dlclose(handle_);
}

std::string SharedLibrary::path() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

}  // namespace weft::detail
