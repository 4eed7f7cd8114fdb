#pragma once

#include <functional>
#include <string>

#include "weft/cache.hpp"

namespace weft::detail {

/// The environment variables that shape weft's calls.
struct Environment {
  bool dump_plan = false;
  bool dump_ir = false;
  bool dump_source = false;
  bool sync = false;
  bool debug = false;
  std::string host_compiler;
  CacheSettings cache;
};

/// Returns a variable's value, or nothing if it is unset.
std::string process_variable(const char* name);

using Variables = std::function<std::string(const char* name)>;
Environment read_environment(const Variables& variable);

/// Returns the settings that were read from this process's environment at first use.
const Environment& environment();

}  // namespace weft::detail
