// What WEFT_DEBUG adds to a compile.
#pragma once

#include "jit/compiler.hpp"
#include "jit/user_source.hpp"

namespace weft::detail {

/// Writes the user's text, the generated source and weft's headers to files that stay. Returns a
/// request whose lines are numbered as in those files. `name` tells one kernel's from another's.
CompileRequest with_kept_sources(const UserSource& user, CompileRequest request,
                                 std::string_view name);

/// Under WEFT_DEBUG, prints the messages of a compiler's log that are about the user's text.
void print_warnings(std::string_view log);

}  // namespace weft::detail
