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

void drop_derivatives(Graph& graph) {
  renumber(graph, [](Node& node, std::size_t /*id*/, std::vector<Node>& kept) {
    return node.op.is<Derived>() ? node.operands[0] : keep(node, kept);
  });
}

}  // namespace

// Draws differ in their number, so they are never merged.
void merge_common(Graph& graph) {
  std::map<Node, int> known;
  renumber(graph, [&](Node& node, std::size_t /*id*/, std::vector<Node>& kept) {
    const auto [found, is_new] = known.try_emplace(node, kept.size());
    return is_new ? keep(node, kept) : found->second;
  });
}

void drop_dead(Graph& graph) {
  std::vector<int> waiting = graph.outputs;
  for (int id = 0; id < std::ssize(graph.nodes) && graph.nodes[id].op.is<Input>(); ++id) {
    waiting.push_back(id);
  }
  for (const ScalarRule& rule : graph.scalar_rules) {
    waiting.push_back(rule.node);
  }
  // A rule is checked wherever its result is needed, even if that is not made of all its operands.
  std::multimap<int, int> checked_with;
  for (const ExtentRule& rule : graph.extent_rules) {
    for (const int operand : rule.operands) {
      checked_with.emplace(rule.result, operand);
    }
  }
  std::vector<bool> is_live(graph.nodes.size());
  while (!waiting.empty()) {
    const int id = waiting.back();
    waiting.pop_back();
    if (!is_live[id]) {
      is_live[id] = true;
      std::ranges::copy(graph.nodes[id].operands, std::back_inserter(waiting));
      for (auto [next, end] = checked_with.equal_range(id); next != end; ++next) {
        waiting.push_back(next->second);
      }
    }
  }
  renumber(graph, [&](Node& node, std::size_t id, std::vector<Node>& kept) {
    return is_live[id] ? keep(node, kept) : -1;
  });
}

void simplify(Graph& graph) {
  drop_derivatives(graph);
  merge_common(graph);
  drop_dead(graph);
  std::ranges::stable_sort(graph.extent_rules, {}, &ExtentRule::last_operand);
}

}  // namespace weft::detail::fusion
