// Integer expressions over extents, such as `extent(x, -1) * 2`. A trace holds them as ordinary
// nodes, and the host works them out from the shapes of each call.
#pragma once

#include <optional>

#include "fusion/graph/graph.hpp"
#include "weft/dims.hpp"

namespace weft::detail::fusion {

/// Returns whether a node that is about to join the graph is to have `is_extent` set.
bool is_made_of_extents(const Graph& graph, const Node& node);

/// Returns the value of a node that has `is_extent` set, where a bool is 0 or 1. Returns nothing
/// for any other node, and where a u64 is past the range of i64. It reads only the shapes of
/// earlier nodes.
std::optional<i64> integer_value(const Graph& graph, const std::vector<Dims>& shapes, int id);

/// The same for a node that `operation` takes as an extent. It refuses one that has no value.
i64 extent_value(const Graph& graph, const std::vector<Dims>& shapes, int id,
                 std::string_view operation);

/// Throws an ArgumentError that names the user's operation, unless the rule holds. It reads only
/// the shapes of the rule's operands and of earlier nodes.
void check_rule(const Graph& graph, const std::vector<Dims>& shapes, const ExtentRule& rule);

}  // namespace weft::detail::fusion
