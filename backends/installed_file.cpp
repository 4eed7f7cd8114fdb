#include "backends/installed_file.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <vector>

#include "core/support/text.hpp"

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

std::optional<std::string> loaded_library(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  link_map* map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) {
    return std::nullopt;
  }
  return map->l_name;
}

std::optional<std::string> find_in(const std::string& name, const std::vector<std::string>& folders,
                                   int permission) {
  const bool has_folder = name.find('/') != std::string::npos;
  for (const std::string& folder : has_folder ? std::vector<std::string>{""} : folders) {
    std::string path = std::filesystem::path(folder) / name;
    std::error_code missing;
    if (std::filesystem::is_regular_file(path, missing) && access(path.c_str(), permission) == 0) {
      return path;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_library(std::span<const std::string> names) {
  const std::vector<std::string> folders = loader_folders();
  for (const std::string& name : names) {
    if (std::optional<std::string> path = loaded_library(name)) {
      return path;
    }
    if (std::optional<std::string> path = find_in(name, folders, R_OK)) {
      return path;
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_program(std::span<const std::string> names) {
  const char* variable = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe)
  std::istringstream listed(variable == nullptr ? "/bin:/usr/bin" : variable);
  std::vector<std::string> folders;
  for (std::string folder; std::getline(listed, folder, ':');) {
    folders.push_back(folder.empty() ? "." : folder);
  }
  for (const std::string& name : names) {
    if (std::optional<std::string> path = find_in(name, folders, X_OK)) {
      return path;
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
