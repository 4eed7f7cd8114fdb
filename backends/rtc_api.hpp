#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/shared_library.hpp"
#include "jit/compiler.hpp"

namespace weft::detail {

/// The calls of a run-time GPU compiler, declared here so that no vendor's header is needed.
class RtcApi {
 public:
  /// `prefix` is the start of each function's name: "nvrtc" or "hiprtc".
  RtcApi(const SharedLibrary& library, std::string_view prefix);

  /// Compiles with the embedded headers, and returns each of `outputs`. An output is named as in
  /// the call that fetches it: "PTX" for nvrtcGetPTX.
  std::vector<Binary> compile(const std::string& source, const std::vector<std::string>& options,
                              std::initializer_list<std::string_view> outputs) const;

 private:
  using Program = void*;

  void check(int status, std::string_view call) const;
  Binary fetch(Program program, std::string_view what) const;

  const SharedLibrary& library_;
  std::string prefix_;
  int (*create_)(Program*, const char*, const char*, int, const char* const*,
                 const char* const*) = nullptr;
  int (*compile_)(Program, int, const char* const*) = nullptr;
  int (*destroy_)(Program*) = nullptr;
  const char* (*error_text_)(int) = nullptr;
};

}  // namespace weft::detail
