#pragma once

#include <functional>
#include <string>

#include "weft/cache.hpp"

namespace weft::detail {

/// The variables that weft reads, as they were at its first use of any.
struct Environment {
  bool dump_plan = false;
  bool dump_ir = false;
  bool dump_source = false;
  bool sync = false;
  std::string host_compiler;
  std::string nvrtc_library;
  std::string hiprtc_library;
  CacheSettings cache;
};

/// Gives a variable's value, or nothing if it is unset.
using Variables = std::function<std::string(const char* name)>;
Environment read_environment(const Variables& variable);

/// The process's.
const Environment& environment();

}  // namespace weft::detail
