// The headers that only generated source includes, in a file of their own so that the build's
// warnings and clang-tidy read them too.
#include "weft/device/prelude/map_entry.hpp"
#include "weft/device/prelude/prelude_math.hpp"

static_assert(std::is_same_v<decltype(exp(1.F)), float>);
static_assert(std::is_same_v<decltype(std::abs(std::complex<double>())), double>);
