#include "core/support/environment.hpp"

#include <charconv>
#include <cstdlib>
#include <sstream>

#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

bool is_switched_on(const Variables& variable, const char* name) {
  const std::string value = variable(name);
  if (!value.empty() && value != "0" && value != "1") {
    refuse(name, "\"{}\" is neither 0 nor 1", value);
  }
  return value == "1";
}

std::string cache_folder(const Variables& variable) {
  if (std::string chosen = variable("WEFT_CACHE_DIR"); !chosen.empty()) {
    return chosen;
  }
  if (const std::string caches = variable("XDG_CACHE_HOME"); caches.starts_with('/')) {
    return caches + "/weft";
  }
  const std::string home = variable("HOME");
  return home.starts_with('/') ? home + "/.cache/weft" : "";
}

CacheSettings read_cache_settings(const Variables& variable) {
  CacheSettings settings;
  settings.folder = cache_folder(variable);
  settings.shipped_folder = variable("WEFT_SHIPPED_CACHE_DIR");
  settings.allow_compiles = !is_switched_on(variable, "WEFT_NO_COMPILE");
  if (const std::string limit = variable("WEFT_CACHE_MAX_BYTES"); !limit.empty()) {
    const char* const end = limit.data() + limit.size();
    const auto [stop, error] = std::from_chars(limit.data(), end, settings.max_bytes);
    if (error != std::errc() || stop != end) {
      refuse("WEFT_CACHE_MAX_BYTES", "\"{}\" is not a whole number of bytes", limit);
    }
  }
  return settings;
}

}  // namespace

std::string process_variable(const char* name) {
  // These name code to load, so a program with more rights than its user does not read them.
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

Environment read_environment(const Variables& variable) {
  Environment found;
  std::istringstream dumps(variable("WEFT_DUMP"));
  for (std::string item; std::getline(dumps >> std::ws, item, ',');) {
    if (item == "plan") {
      found.dump_plan = true;
    } else if (item == "source") {
      found.dump_source = true;
    } else if (item == "ir") {
      found.dump_ir = true;
    } else if (!item.empty()) {
      refuse("WEFT_DUMP", "\"{}\" is not one of plan, ir and source", item);
    }
  }
  found.sync = is_switched_on(variable, "WEFT_SYNC");
  found.debug = is_switched_on(variable, "WEFT_DEBUG");
  found.host_compiler = variable("WEFT_HOST_COMPILER");
  found.cache = read_cache_settings(variable);
  return found;
}

const Environment& environment() {
  // Like all of weft's state this is never destroyed, since a user's destructor may still call in.
  static const auto* const found = new Environment(read_environment(process_variable));
  return *found;
}

}  // namespace weft::detail
