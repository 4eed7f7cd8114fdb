// Writes a case's computation as a user would: as a Fusion, as source text or as a compiled
// function.
#pragma once

#include "tests/differential/case.hpp"
#include "tests/support/forms.hpp"

namespace test::fuzz {

/// The case must outlast it.
Form spell(const Case& made);

}  // namespace test::fuzz
