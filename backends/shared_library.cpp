#include "backends/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail {

SharedLibrary::SharedLibrary(std::string_view what, const std::string& path)
    : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps an error for each thread.
    throw BackendError(text_of("cannot open {}: {}", what, dlerror()));
  }
}

void* SharedLibrary::find(const char* name) const {
  return dlsym(handle_, name);
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = find(name);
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
