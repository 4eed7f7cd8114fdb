// The `printf` and the failure of `assert` that a user's source has on every device.
#pragma once

#include "weft/device/vendors/traits.hpp"

// These names are the C library's.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-*)

// NVRTC declares both by itself.
#ifdef __HIP__
extern "C" __attribute__((device)) int printf(const char* format, ...);
#elif !defined(__CUDACC__)
extern "C" int printf(const char* format, ...);
extern "C" [[noreturn]] void __assert_fail(const char*, const char*, unsigned,
                                           const char*) noexcept;
#endif

namespace std {
using ::printf;
}

#ifdef WEFT_CHECKS_ASSERTS
namespace weft::prelude {

WEFT_INLINE void fail(const char* condition, const char* file, unsigned line) {
#ifdef __HIP__
  printf("%s:%u: Assertion `%s' failed.\n", file, line, condition);
  __builtin_trap();
#elif defined(__CUDACC__)
  __assertfail(condition, file, line, "source text", 1);
#else
  __assert_fail(condition, file, line, "source text");
#endif
}

}  // namespace weft::prelude
#endif

// NOLINTEND(bugprone-reserved-identifier,readability-*)
