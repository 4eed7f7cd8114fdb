#include <filesystem>
#include <mutex>

#include "core/support/environment.hpp"
#include "core/support/errors.hpp"
#include "core/support/fork.hpp"
#include "weft/cache.hpp"

namespace weft {
namespace {

/// So that a later change of the working folder does not move the cache.
std::string anchored(const std::string& folder) {
  if (folder.find('\0') != std::string::npos) {
    detail::refuse("set_cache_settings", "a folder's name has a null character");
  }
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(folder, error);
  return error ? folder : absolute.string();
}

CacheSettings anchored(CacheSettings settings) {
  settings.folder = anchored(settings.folder);
  settings.shipped_folder = anchored(settings.shipped_folder);
  return settings;
}

struct CurrentSettings {
  std::mutex mutex;
  CacheSettings settings = anchored(detail::environment().cache);
};

CurrentSettings& current_settings() {
  static auto* const current = new CurrentSettings;
  return *current;
}

}  // namespace

CacheSettings cache_settings() {
  const auto delay = detail::delay_forks();
  const std::lock_guard lock(current_settings().mutex);
  return current_settings().settings;
}

void set_cache_settings(const CacheSettings& settings) {
  const auto delay = detail::delay_forks();
  const std::lock_guard lock(current_settings().mutex);
  current_settings().settings = anchored(settings);
}

}  // namespace weft
