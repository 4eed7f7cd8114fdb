// What the JIT needs of a backend's compiler.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/target.hpp"

namespace weft::detail {

using Binary = std::vector<std::byte>;

/// Stands for the one `extern "C"` name in generated source. A macro gives the real one.
inline constexpr const char* kernel_symbol = "weft_kernel";

struct CompileRequest {
  std::string source;
  Target target;
  bool fast_math;
  /// For a device that is present: if it is newer than the compiler, its driver may finish the job.
  bool allow_portable_code;
  /// It asks for line information, and for warnings to be printed.
  bool is_for_debugging = false;
};

struct Compiler {
  /// Those that shape the code, for the cache's key. It works with no compiler installed.
  std::vector<std::string> (*options)(const CompileRequest& request);
  /// Differs between releases. Throws a BackendError if there is no compiler.
  std::string (*identity)();
  /// Throws a CompileError with the raw log, or a BackendError if there is no compiler.
  Binary (*compile)(const CompileRequest& request);
  /// Such code runs with all of the process's rights.
  bool makes_cpu_code;
};

struct Header {
  const char* name;
  const char* text;
};

/// All that generated source may include: weft's device headers, and empty stand-ins for the
/// standard ones whose names the prelude supplies.
std::span<const Header> embedded_headers();

}  // namespace weft::detail
