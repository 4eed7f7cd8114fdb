#include "core/environment.hpp"

#include <cstdlib>
#include <sstream>

#include "core/errors.hpp"

namespace weft::detail {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): weft never sets one.
  return value == nullptr ? "" : value;
}

Environment read_environment() {
  Environment found;
  std::istringstream dumps(variable("WEFT_DUMP"));
  for (std::string item; std::getline(dumps >> std::ws, item, ',');) {
    if (item == "plan") {
      found.dump_plan = true;
    } else if (item == "source") {
      found.dump_source = true;
    } else if (!item.empty() && item != "ir") {
      refuse("WEFT_DUMP", "\"{}\" is not one of plan, ir and source", item);
    }
  }
  const std::string sync = variable("WEFT_SYNC");
  if (!sync.empty() && sync != "0" && sync != "1") {
    refuse("WEFT_SYNC", "\"{}\" is neither 0 nor 1", sync);
  }
  found.sync = sync == "1";
  found.host_compiler = variable("WEFT_HOST_COMPILER");
  found.nvrtc_library = variable("WEFT_NVRTC_LIBRARY");
  found.hiprtc_library = variable("WEFT_HIPRTC_LIBRARY");
  return found;
}

}  // namespace

const Environment& environment() {
  // Never destroyed, like all of weft's state: a user's static destructor may still call in.
  static const auto* const found = new Environment(read_environment());
  return *found;
}

}  // namespace weft::detail
