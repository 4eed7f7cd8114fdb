#pragma once

#include "core/problem.hpp"
#include "jit/fusion/graph.hpp"
#include "weft/options.hpp"

namespace weft::detail::fusion {

/// For each input, the output that has exactly its elements, or -1.
using Overwrites = InlineVector<int, max_operands>;

/// All that depends on addresses, dtypes and the values of scalars.
Overwrites check_call(const Graph& graph, const MapCall& call, const Options& options);

/// The outputs in their values' shapes. A reduction's may be given with or without its reduced
/// axes.
Outputs shaped_outputs(const Graph& graph, const std::vector<Dims>& shapes, const Outputs& outputs);

/// A caller's workspace must hold the temporaries, away from every operand.
void check_temporaries(const MapCall& call, Workspace given, std::size_t needed);

}  // namespace weft::detail::fusion
