// Turns a compiler's log into an error for the user.
#pragma once

#include <string>
#include <string_view>

#include "jit/user_source.hpp"

namespace weft::detail {

/// Generated source puts these around the text of a static_assert that blames the operands.
inline constexpr std::string_view refusal_start = "weft refuses: [[";
inline constexpr std::string_view refusal_end = "]]";

/// Throws an ArgumentError if the first error is such a refusal, and else a located CompileError.
[[noreturn]] void throw_compile_failure(const UserSource& user, const std::string& log);

}  // namespace weft::detail
