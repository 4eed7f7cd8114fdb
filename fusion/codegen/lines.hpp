#pragma once

#include "fusion/codegen/emit.hpp"

namespace weft::detail::fusion {

/// Makes the function of a stage that works along lines. `preamble` comes before its code.
std::shared_ptr<const Function> make_line_function(const Program& program,
                                                   const UserSource& preamble);

}  // namespace weft::detail::fusion
