// Decides which stage computes each node, working back from the outputs. Views are never computed:
// they gather into chains, which are applied to the layouts of whatever is read from memory.
//
// Take y = x - sum(x, 1) - sum(x, 0). The output is the root of a stage. Its anchor is the sum over
// the last axis, so that stage reduces axis 1 and holds a row. Going back through the nodes, each
// passes its uses on to its operands. The sum over axis 0 is then found to be used by a stage of
// other axes, so it is cut: it becomes a temporary, and the root of a new stage that runs earlier.
#pragma once

#include <map>
#include <optional>

#include "fusion/schedule/schedule.hpp"

namespace weft::detail::fusion {

/// Nodes that must go through memory, and why. For an input that means a copy.
using Cuts = std::map<int, Cut>;

/// How a node's elements are seen from a stage's domain.
struct Chain {
  enum class Link : u8 { view, reshape, broadcast };

  Link link;
  /// The graph's node, for a view.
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
  BufferLayout effect;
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

  /// Applies a chain to a layout. Returns nothing if that needs a copy, and then the partition is
  /// void.
  std::optional<BufferLayout> follow(int chain, BufferLayout layout);

  bool is_added_at_indices(const StageOperand& output) const;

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
  int line_for(int id, const StageOperand& output) const;
  bool can_join(const Stage& stage, int id, int line, const StageOperand& output) const;
  int stage_for(int id, const StageOperand& output, int first_stage);
  int extend(int chain, Chain::Link link, const Dims& shape, int view = -1);
  int add_use(int id, int stage, int chain);
  bool reduces_in_place(int id, const NodeUse& use) const;
  std::optional<Cut> reason_to_cut(int id) const;
  bool share_a_kernel(int line, int other) const;
  void decide_line(int id);
  void materialise(const std::vector<int>& ids, Cut reason);
  void pass_on(int id, int use);

  const ScheduleRequest& request_;
  Cuts& cuts_;
  bool shares_stages_;
  bool is_void_ = false;
  std::vector<Chain> chains_;
  /// For each node, a reduction that it is a pointwise function of, or -1.
  std::vector<int> anchors_;
  /// The same for work along lines, whose shape the node has too.
  std::vector<int> lines_;
  std::vector<int> readers_;
  /// For each node that a kernel must find in memory, the reason.
  std::vector<std::optional<Cut>> must_be_stored_;
};

/// Returns the shape of the elements that an Along node works on.
const Dims& elements_shape(const ScheduleRequest& request, int line);

/// Gives each of the partition's stages its inputs and its program, unless it makes it void.
void lower(const ScheduleRequest& request, Partition& partition);

/// Null for a temporary, and for an operand that is in no memory.
const Operand* given_for(const ScheduleRequest& request, const StageOperand& operand);

bool has_list(const ScheduleRequest& request, const Stage& stage);
bool has_selected(const Stage& stage);
bool selects_along_reduced_axes(const Stage& stage);

/// Returns for each instruction a bit for each indexed input that it is computed from.
std::vector<u64> indexed_inputs_behind(const Stage& stage);

/// An index that is out of range keeps all of its kernel's outputs from being written. So this must
/// hold, or the outputs need a kernel each.
bool outputs_follow_indexed_inputs(const Stage& stage);

/// Refuses what no further cut can mend.
void check_operand_rules(const ScheduleRequest& request, const Schedule& schedule);

}  // namespace weft::detail::fusion
