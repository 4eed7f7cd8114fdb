#include "backends/hip/libraries.hpp"

#include <algorithm>
#include <filesystem>

#include "backends/installed_file.hpp"
#include "core/support/environment.hpp"
#include "core/support/text.hpp"

namespace weft::detail::hip {
namespace {

/// PyTorch's wheels have only the name with no version, and ROCm from 7.14 may lack that one.
std::vector<std::string> file_names_of(std::string_view library, std::vector<int> versions) {
  std::vector<std::string> names(versions.size());
  std::ranges::transform(versions, names.begin(),
                         [&](int version) { return text_of("lib{}.so.{}", library, version); });
  names.push_back(text_of("lib{}.so", library));
  return names;
}

std::vector<std::string> runtime_names() {
  return file_names_of("amdhip64", {7, 6, 5});
}

/// Searches the folder of `neighbour` first, if there is one, and then the places that have ROCm.
std::string find_in_rocm(LibrarySearch search, const std::optional<std::string>& neighbour) {
  std::vector<std::string>& early = search.early_folders;
  if (neighbour) {
    early.push_back(std::filesystem::path(*neighbour).parent_path());
  }
  // If PyTorch has a copy of its own, it will load that one whenever it is imported.
  std::ranges::copy(package_folders({"torch/lib", "_rocm_sdk_core/lib"}),
                    std::back_inserter(early));
  if (const std::string root = process_variable("ROCM_PATH"); !root.empty()) {
    early.push_back(root + "/lib");
  }
#ifdef WEFT_ROCM_LIBRARY_FOLDER
  early.emplace_back(WEFT_ROCM_LIBRARY_FOLDER);
#endif
  search.late_folders = folders_matching("/opt/rocm/core-*/lib");
  search.late_folders.insert(search.late_folders.begin(), "/opt/rocm/lib");
  return find_library(search);
}

}  // namespace

const std::string& runtime_path() {
  static const auto* const path = new std::string(
      find_in_rocm({"the HIP runtime, which is part of AMD's driver stack", runtime_names()},
                   loaded_library(file_names_of("hiprtc", {7, 6, 5}))));
  return *path;
}

const std::string& hiprtc_path() {
  static const auto* const path = [] {
    LibrarySearch search{
        "hipRTC, which compiles source text for AMD GPUs (WEFT_HIPRTC_LIBRARY may name it)",
        file_names_of("hiprtc", {7, 6, 5}), process_variable("WEFT_HIPRTC_LIBRARY")};
    // Debian's ROCm 5 has hipRTC only inside the runtime's library.
    search.file_names.emplace_back("libamdhip64.so.5");
    return new std::string(find_in_rocm(search, loaded_library(runtime_names())));
  }();
  return *path;
}

const std::string& comgr_path() {
  static const auto* const path = new std::string(find_in_rocm(
      {"Comgr, which hipRTC needs", file_names_of("amd_comgr", {3, 2})}, hiprtc_path()));
  return *path;
}

}  // namespace weft::detail::hip
