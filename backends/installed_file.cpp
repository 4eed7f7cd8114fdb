#include "backends/installed_file.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>
#include <vector>

#include "backends/shared_library.hpp"
#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail {
namespace {

std::vector<std::string> loader_folders() {
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo sizes{};
  if (dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) {
    return {};
  }
  std::vector<Dl_serinfo> storage((sizes.dls_size / sizeof(Dl_serinfo)) + 1, sizes);
  std::vector<std::string> folders;
  if (dlinfo(program, RTLD_DI_SERINFO, storage.data()) == 0) {
    for (const Dl_serpath& folder : std::span(&storage[0].dls_serpath[0], sizes.dls_cnt)) {
      folders.emplace_back(folder.dls_name);
    }
  }
  return folders;
}

/// Returns the path of the first of `names` that `dlopen` gives with these `flags`.
std::optional<std::string> library_by_loader(const std::vector<std::string>& names, int flags) {
  for (const std::string& name : names) {
    void* handle = dlopen(name.c_str(), RTLD_LAZY | flags);
    link_map* map = nullptr;
    if (handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0) {
      return map->l_name;
    }
  }
  return std::nullopt;
}

bool is_usable_file(const std::string& path, int permission) {
  std::error_code missing;
  return std::filesystem::is_regular_file(path, missing) && access(path.c_str(), permission) == 0;
}

std::optional<std::string> library_in(const std::vector<std::string>& folders,
                                      const std::vector<std::string>& names) {
  for (const std::filesystem::path folder : folders) {
    for (const std::string& name : names) {
      if (std::string path = folder / name; is_usable_file(path, R_OK)) {
        return path;
      }
    }
  }
  return std::nullopt;
}

std::vector<std::string>& package_roots() {
  static auto* const roots = new std::vector<std::string>;
  return *roots;
}

}  // namespace

std::string find_library(const LibrarySearch& search) {
  if (!search.chosen.empty()) {
    return is_usable_file(search.chosen, R_OK) ? std::filesystem::absolute(search.chosen).string()
                                               : SharedLibrary(search.what, search.chosen).path();
  }
  if (std::optional<std::string> path = loaded_library(search.file_names)) {
    return *path;
  }
  std::vector<std::string> folders = search.early_folders;
  std::ranges::copy(loader_folders(), std::back_inserter(folders));
  std::ranges::copy(search.late_folders, std::back_inserter(folders));
  if (std::optional<std::string> path = library_in(folders, search.file_names)) {
    return *path;
  }
  // Only the loader can read its own cache of paths, so this last step opens the library.
  if (std::optional<std::string> path = library_by_loader(search.file_names, RTLD_LOCAL)) {
    return *path;
  }
  throw BackendError(text_of("cannot open {}: none of {} is in {}", search.what,
                             joined(search.file_names, ", "), joined(folders, ", ")));
}

std::optional<std::string> loaded_library(const std::vector<std::string>& file_names) {
  return library_by_loader(file_names, RTLD_NOLOAD);
}

void set_package_roots(std::vector<std::string> roots) {
  package_roots() = std::move(roots);
}

std::vector<std::string> package_folders(std::initializer_list<std::string_view> subfolders) {
  std::vector<std::string> folders;
  for (const std::filesystem::path root : package_roots()) {
    for (const std::string_view subfolder : subfolders) {
      if (std::error_code missing; std::filesystem::is_directory(root / subfolder, missing)) {
        folders.push_back(root / subfolder);
      }
    }
  }
  return folders;
}

std::vector<std::string> folders_matching(const std::string& pattern) {
  glob_t matches{};
  glob(pattern.c_str(), GLOB_ONLYDIR, nullptr, &matches);  // NOLINT(concurrency-mt-unsafe)
  std::vector<std::string> folders(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  std::ranges::sort(folders, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) > 0;
  });
  return folders;
}

std::optional<std::string> find_program(std::span<const std::string> names) {
  const char* variable = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe)
  std::istringstream listed(variable == nullptr ? "/bin:/usr/bin" : variable);
  std::vector<std::string> folders;
  for (std::string folder; std::getline(listed, folder, ':');) {
    folders.push_back(folder.empty() ? "." : folder);
  }
  for (const std::string& name : names) {
    const bool has_folder = name.find('/') != std::string::npos;
    for (const std::filesystem::path folder : has_folder ? std::vector<std::string>{""} : folders) {
      if (std::string path = folder / name; is_usable_file(path, X_OK)) {
        return path;
      }
    }
  }
  return std::nullopt;
}

std::string file_identity(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  std::error_code missing;
  return text_of("{} {} {}\n", std::filesystem::canonical(path, missing).string(), status.st_size,
                 status.st_mtime);
}

}  // namespace weft::detail
