// Decides which stage computes each node, working back from the outputs. Views are never computed:
// they gather into chains, which are applied to the layouts of whatever is read from memory.
#pragma once

#include <map>
#include <optional>

#include "fusion/schedule/schedule.hpp"

namespace weft::detail::fusion {

/// Nodes that must go through memory, and why. For an input that means a copy.
using Cuts = std::map<int, std::string>;

/// How a node's elements are seen from a stage's domain.
struct Chain {
  /// The view, or -1 to reshape and -2 to broadcast to `shape`.
  int node;
  Dims shape;
  /// What follows it, or -1.
  int next;
  int length;
};

struct NodeUse {
  int stage;
  int chain;
  /// The chain's effect on a dense layout, which tells equal chains.
  View effect;
  /// The value is read from memory, and not computed.
  bool is_load = false;
  /// For each operand that is read, which of its uses this one makes.
  std::vector<int> operand_uses = {};  // NOLINT(readability-redundant-member-init)
};

class Partition {
 public:
  struct Root {
    int node;
    int use;
  };

  /// Where `cuts` turns out to lack one, it is added and the partition is void.
  Partition(const ScheduleRequest& request, Cuts& cuts, bool shares_stages);

  bool is_void() const { return is_void_; }

  /// Nothing if that needs a copy, and then the partition is void.
  std::optional<View> follow(int chain, View layout);

  /// The stages have their domains and outputs, and run last first.
  Schedule schedule;
  std::vector<std::vector<Root>> roots;
  std::vector<std::vector<NodeUse>> uses;
  /// For each node, its temporary or -1.
  std::vector<int> temporary_of;

 private:
  const Node& node(int id) const { return request_.graph.nodes[id]; }
  const Dims& shape(int id) const { return request_.shapes[id]; }

  void find_anchors();
  bool is_redundant_cast(int id, Buffer destination) const;
  void place(int id, const StageOperand& destination,
             std::vector<std::pair<int, StageOperand>>& pieces) const;
  void add_roots(std::vector<std::pair<int, StageOperand>> pieces);
  bool has_selectors_for(const Stage& stage, const StageOperand& output) const;
  int stage_for(int id, const StageOperand& output, int first_stage);
  int extend(int chain, int view, const Dims& shape);
  int add_use(int id, int stage, int chain);
  bool reduces_in_place(int id, const NodeUse& use) const;
  const char* reason_to_cut(int id) const;
  void materialise(int id, std::string reason);
  void pass_on(int id, int use);

  const ScheduleRequest& request_;
  Cuts& cuts_;
  bool shares_stages_;
  bool is_void_ = false;
  std::vector<Chain> chains_;
  /// For each node, a reduction that it is a pointwise function of, or -1.
  std::vector<int> anchors_;
  std::vector<int> readers_;
  std::vector<bool> is_gathered_;
};

}  // namespace weft::detail::fusion
