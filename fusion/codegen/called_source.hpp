// Puts the sources of a graph's calls into one translation unit, where each sees only its own
// names.
#pragma once

#include <string>

#include "fusion/graph/graph.hpp"

namespace weft::detail::fusion {

/// The namespace through which generated code names the functions of a graph's source.
std::string scope_of_source(int number);
/// The struct through which generated code makes one of a graph's calls.
std::string adapter_of_call(int number);

/// The includes that a stage's code needs, then the users' sources, then the adapters.
std::string emit_preamble(const Graph& graph);

}  // namespace weft::detail::fusion
