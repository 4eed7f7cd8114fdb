#include <algorithm>
#include <map>

#include "fusion/graph/graph.hpp"

namespace weft::detail::fusion {
namespace {

/// `place(node, id, kept)` gives a node's new id, and adds it to `kept` if it stays.
template <class Place>
void renumber(Graph& graph, Place place) {
  std::vector<Node> kept;
  std::vector<int> ids;
  for (Node& node : graph.nodes) {
    for (int& operand : node.operands) {
      operand = ids[operand];
    }
    ids.push_back(place(node, ids.size(), kept));
  }
  for (int& output : graph.outputs) {
    output = ids[output];
  }
  for (ScalarRule& rule : graph.scalar_rules) {
    rule.node = ids[rule.node];
  }
  std::erase_if(graph.extent_rules, [&](const ExtentRule& rule) { return ids[rule.result] < 0; });
  for (ExtentRule& rule : graph.extent_rules) {
    rule.result = ids[rule.result];
    for (int& operand : rule.operands) {
      operand = ids[operand];
    }
  }
  graph.nodes = std::move(kept);
}

int keep(Node& node, std::vector<Node>& kept) {
  kept.push_back(std::move(node));
  return static_cast<int>(kept.size()) - 1;
}

/// Draws differ in their number, so they are never merged.
void merge_common(Graph& graph) {
  std::map<Node, int> known;
  renumber(graph, [&](Node& node, std::size_t /*id*/, std::vector<Node>& kept) {
    const auto [found, is_new] = known.try_emplace(node, kept.size());
    return is_new ? keep(node, kept) : found->second;
  });
}

void drop_dead(Graph& graph) {
  std::vector<bool> is_live(graph.nodes.size());
  std::fill_n(
      is_live.begin(),
      std::ranges::count_if(graph.nodes, [](const Node& node) { return node.op.is<Input>(); }),
      true);
  for (const int output : graph.outputs) {
    is_live[output] = true;
  }
  for (const ScalarRule& rule : graph.scalar_rules) {
    is_live[rule.node] = true;
  }
  for (std::size_t id = graph.nodes.size(); id-- > 0;) {
    for (const int operand : graph.nodes[id].operands) {
      is_live[operand] = is_live[operand] || is_live[id];
    }
  }
  // A result is made of all its rule's operands, but for a pad's widths that are the constant 0.
  for (const ExtentRule& rule : graph.extent_rules) {
    for (const int operand : rule.operands) {
      is_live[operand] = is_live[operand] || is_live[rule.result];
    }
  }
  renumber(graph, [&](Node& node, std::size_t id, std::vector<Node>& kept) {
    return is_live[id] ? keep(node, kept) : -1;
  });
}

}  // namespace

void simplify(Graph& graph) {
  merge_common(graph);
  drop_dead(graph);
  std::ranges::stable_sort(graph.extent_rules, {}, &ExtentRule::last_operand);
}

}  // namespace weft::detail::fusion
