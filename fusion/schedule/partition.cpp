#include "fusion/schedule/partition.hpp"

#include <algorithm>

#include "core/internal.hpp"
#include "core/support/text.hpp"
#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {
namespace {

/// These limits keep the work linear in the graph.
constexpr int longest_chain = 32;
constexpr int most_recomputations = 4;

std::vector<int> count_readers(const Graph& graph) {
  std::vector<int> readers(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    for (int i = 0; i < node.values_read(); ++i) {
      ++readers[node.operands[i]];
    }
  }
  for (const int output : graph.outputs) {
    ++readers[output];
  }
  return readers;
}

bool is_kept_shape(const Dims& shape, const Dims& domain, i64 reduced_axes) {
  return shape == without_axes(domain, reduced_axes) || shape == with_ones(domain, reduced_axes);
}

}  // namespace

const Dims& elements_shape(const ScheduleRequest& request, int line) {
  const Node& node = request.graph.nodes[line];
  return request.shapes[node.op.as<Along>().kernel == LineKernel::scan ? line : node.operands[0]];
}

Partition::Partition(const ScheduleRequest& request, Cuts& cuts, bool shares_stages)
    : uses(request.shapes.size()),
      temporary_of(request.shapes.size(), -1),
      request_(request),
      cuts_(cuts),
      shares_stages_(shares_stages),
      readers_(count_readers(request.graph)),
      must_be_stored_(request.shapes.size()) {
  find_anchors();
  std::vector<std::pair<int, StageOperand>> pieces;
  for (int i = 0; i < request.outputs.size(); ++i) {
    if (role_of(request.outputs[i]) != Role::absent) {
      place(request.graph.outputs[i], whole_tensor({Buffer::Owner::output, i}, request.outputs[i]),
            pieces);
    }
  }
  add_roots(std::move(pieces));

  for (int id = static_cast<int>(uses.size()) - 1; id >= 0; --id) {
    if (uses[id].empty() && !must_be_stored_[id]) {
      continue;
    }
    if (node(id).op.is<Along>()) {
      decide_line(id);
    } else if (const auto cut = cuts.find(id); cut != cuts.end()) {
      materialise({id}, cut->second);
    } else if (const std::optional<Cut> reason = reason_to_cut(id)) {
      materialise({id}, *reason);
    }
    for (int use = 0; use < std::ssize(uses[id]); ++use) {
      pass_on(id, use);
    }
  }
}

/// A node's anchor is the reduction whose axes its stage should take.
void Partition::find_anchors() {
  // The last axes are the likeliest to be a row in memory.
  const auto is_worse = [&](int a, int b) {
    const auto merit = [&](int id) {
      return std::pair(id >= 0 && node(id).op.as<Reduce>().axes >= (1U << node(id).rank) / 2, id);
    };
    return merit(a) < merit(b);
  };
  for (int id = 0; id < std::ssize(uses); ++id) {
    int anchor = node(id).op.is<Reduce>() ? id : -1;
    if (node(id).op.is_elementwise() || node(id).op.is<Squeeze, Reshape, Broadcast, Gather>()) {
      for (int i = node(id).op.is<Gather>() ? 1 : 0; i < node(id).values_read(); ++i) {
        const int operand = node(id).operands[i];
        anchor = cuts_.contains(operand) ? anchor : std::max(anchor, anchors_[operand], is_worse);
      }
    }
    anchors_.push_back(anchor);

    int line = node(id).op.is<Along>() ? id : -1;
    for (int i = node(id).op.is<Gather>() ? 1 : 0;
         i < node(id).values_read() && (node(id).op.is_elementwise() || node(id).op.is<Gather>());
         ++i) {
      const int operand = node(id).operands[i];
      const int own = cuts_.contains(operand) || shape(operand) != shape(id) ? -1 : lines_[operand];
      // A sort only stores its results.
      line = own >= 0 && node(own).op.as<Along>().kernel != LineKernel::sort ? std::max(line, own)
                                                                             : line;
    }
    lines_.push_back(line);
  }
}

/// Whether the store would do the same. A value with other readers is cheaper to store rounded.
bool Partition::is_redundant_cast(int id, Buffer destination) const {
  return node(id).op.is_cast() && readers_[id] == 1 && destination.owner == Buffer::Owner::output &&
         !Internal::is_accumulated(request_.outputs[destination.index]) &&
         request_.outputs[destination.index].view().dtype() == node(id).dtype;
}

/// Undoes on the destination what can be undone there, so that its parts are written directly.
void Partition::place(int id, const StageOperand& destination,
                      std::vector<std::pair<int, StageOperand>>& pieces) const {
  std::vector<std::pair<int, StageOperand>> waiting = {{id, destination}};
  while (!waiting.empty()) {
    const auto [next, target] = waiting.back();
    waiting.pop_back();
    const Node& root = node(next);
    const bool is_free =
        !cuts_.contains(next) || (next == id && target.buffer.owner == Buffer::Owner::temporary);
    if (target.layout.size() == 0) {
      continue;
    }
    const std::size_t earlier = waiting.size();
    const auto undo = [&, &whole = target](int operand, auto change) {
      if (const std::optional<StageOperand> undone = whole.viewed(change)) {
        waiting.emplace_back(operand, *undone);
      }
    };
    // Parts that are joined along an index, where the stride is 0, may go to the same elements.
    // A join that has other readers is stored once, or joins of joins would double at each level.
    const bool is_shared = next != id && readers_[next] > 1;
    if (is_free && root.op.is<Concatenate>() && !is_shared &&
        target.layout.strides()[root.op.as<Concatenate>().axis] != 0 &&
        std::ssize(pieces) + std::ssize(waiting) < max_operations) {
      const int axis = root.op.as<Concatenate>().axis;
      i64 start = 0;
      for (const int part : root.operands) {
        undo(part, [&](const BufferLayout& layout) {
          return layout.slice(axis, start, start + shape(part)[axis]);
        });
        start += shape(part)[axis];
      }
    } else if (is_free && root.op.is<Permute>()) {
      const Dims inverse = root.op.as<Permute>().inverse();
      undo(root.operands[0], [&](const BufferLayout& layout) { return layout.permute(inverse); });
    } else if (is_free && (root.op.is<Reshape>() || root.op.is<Squeeze>())) {
      undo(root.operands[0], [&](const BufferLayout& layout) {
        return try_reshape(layout, shape(root.operands[0]));
      });
    } else if (is_free && is_redundant_cast(next, target.buffer)) {
      waiting.emplace_back(root.operands[0], target);
    }
    if (waiting.size() == earlier) {
      pieces.emplace_back(next, target);
    }
  }
}

/// Each piece of a selected output takes selectors of its own. Where every output is whole, the
/// limit is the call's, and is checked once it is known which selectors are the same.
bool Partition::has_selectors_for(const Stage& stage, const StageOperand& output) const {
  std::size_t selectors = output.selectors.size();
  bool has_pieces = false;
  for (const StageOperand& other : stage.outputs) {
    selectors += other.selectors.size();
    const auto is_same_output = [&](const StageOperand& one) { return one.buffer == other.buffer; };
    has_pieces =
        has_pieces ||
        (!other.selectors.empty() &&
         (is_same_output(output) || std::ranges::count_if(stage.outputs, is_same_output) > 1));
  }
  for (const Operand& input : request_.inputs) {
    selectors += Internal::selectors(input).size();
  }
  return !has_pieces || selectors <= max_selectors;
}

bool Partition::is_added_at_indices(const StageOperand& output) const {
  const Operand* given = given_for(request_, output);
  return given != nullptr && Internal::is_accumulated(*given) && index_of(*given) != nullptr;
}

/// Returns the Along node whose kernel should compute a root, or -1. If a reduction comes later
/// than that node, the root goes with the reduction.
int Partition::line_for(int id, const StageOperand& output) const {
  const bool is_read = cuts_.contains(id) && temporary_of[id] < 0;
  return is_read || !output.selectors.empty() || lines_[id] < anchors_[id] ? -1 : lines_[id];
}

/// Whether a root can be one more output of a stage that works along lines, or of the line that it
/// needs.
bool Partition::can_join(const Stage& stage, int id, int line, const StageOperand& output) const {
  if (line >= 0) {
    return stage.line >= 0 && share_a_kernel(stage.line, line);
  }
  return stage.domain == shape(id) && anchors_[id] < 0 && output.selectors.empty() &&
         node(stage.line).op.as<Along>().kernel == LineKernel::scan;
}

/// Returns a stage from `first_stage` on that suits a root, or makes one.
int Partition::stage_for(int id, const StageOperand& output, int first_stage) {
  Stage wanted{Stage::Kernel::map, shape(id), false, 0, {}, {}, {}};
  const int anchor = anchors_[id];
  const bool is_read = cuts_.contains(id) && temporary_of[id] < 0;
  wanted.line = line_for(id, output);
  // Sums at indices take a kernel of their own, which has no reductions.
  const bool is_alone = is_added_at_indices(output);
  if (anchor >= 0 && !is_read && wanted.line < 0 && !is_alone) {
    const Dims& domain = shape(node(anchor).operands[0]);
    const i64 axes = node(anchor).op.as<Reduce>().axes;
    if (shape(id) == domain || is_kept_shape(shape(id), domain, axes)) {
      wanted = {Stage::Kernel::map, domain, true, static_cast<u32>(axes), {}, {}, {}};
    }
  }
  for (int i = first_stage; i < std::ssize(schedule.stages) && shares_stages_ && !is_alone; ++i) {
    const Stage& stage = schedule.stages[i];
    const bool has_lines = wanted.line >= 0 || stage.line >= 0;
    if (is_added_at_indices(stage.outputs[0]) ||
        (has_lines && !can_join(stage, id, wanted.line, output))) {
      continue;
    }
    const bool suits = wanted.has_reductions
                           ? stage.domain == wanted.domain && stage.has_reductions &&
                                 stage.reduced_axes == wanted.reduced_axes
                           : stage.domain == wanted.domain ||
                                 (stage.has_reductions &&
                                  is_kept_shape(shape(id), stage.domain, stage.reduced_axes));
    if ((suits || has_lines) && stage.outputs.size() < max_operands / 2 &&
        has_selectors_for(stage, output)) {
      return i;
    }
  }
  schedule.stages.push_back(std::move(wanted));
  roots.emplace_back();
  return static_cast<int>(roots.size()) - 1;
}

void Partition::add_roots(std::vector<std::pair<int, StageOperand>> pieces) {
  // Stages with reductions or lines are made first, so that pointwise roots can join them.
  std::ranges::stable_partition(pieces, [&](const auto& piece) {
    return anchors_[piece.first] >= 0 || line_for(piece.first, piece.second) >= 0;
  });
  const auto first_stage = static_cast<int>(roots.size());
  for (auto& [id, output] : pieces) {
    const int index =
        stage_for(id, output, std::max(first_stage, static_cast<int>(roots.size()) - max_operands));
    Stage& stage = schedule.stages[index];
    int chain = -1;
    if (shape(id) != stage.domain && stage.line < 0) {
      const Dims kept = with_ones(stage.domain, stage.reduced_axes);
      output = output.viewed([&](const BufferLayout& layout) { return layout.reshape(kept); })
                   .value_or(output);
      chain = extend(extend(-1, Chain::Link::broadcast, stage.domain), Chain::Link::reshape, kept);
    }
    stage.outputs.push_back(output);
    roots[index].push_back({id, add_use(id, index, chain)});
  }
}

int Partition::extend(int chain, Chain::Link link, const Dims& shape, int view) {
  chains_.push_back({link, view, shape, chain, chain < 0 ? 1 : chains_[chain].length + 1});
  return static_cast<int>(chains_.size()) - 1;
}

std::optional<BufferLayout> Partition::follow(int chain, BufferLayout layout) {
  for (; chain >= 0; chain = chains_[chain].next) {
    const Chain& link = chains_[chain];
    if (link.link != Chain::Link::view) {
      layout = link.link == Chain::Link::reshape ? layout.reshape(link.shape)
                                                 : layout.broadcast_to(link.shape);
    } else if (const std::optional<BufferLayout> viewed =
                   apply_view(request_.graph, request_.shapes, link.node, layout)) {
      layout = *viewed;
    } else {
      cuts_.try_emplace(node(link.node).operands[0], Cut::reshaped);
      is_void_ = true;
      return std::nullopt;
    }
  }
  return layout;
}

int Partition::add_use(int id, int stage, int chain) {
  const BufferLayout dense = BufferLayout(shape(id));
  const BufferLayout effect = follow(chain, dense).value_or(dense);
  std::vector<NodeUse>& known = uses[id];
  // A node is seldom used in more ways than one kernel has operands.
  for (int i = static_cast<int>(known.size()) - 1; i >= 0 && std::ssize(known) - i <= max_operands;
       --i) {
    if (known[i].stage == stage && known[i].effect == effect) {
      return i;
    }
  }
  known.push_back({stage, chain, effect});
  return static_cast<int>(known.size()) - 1;
}

/// Whether a use of a reduction is its result, broadcast back over the stage's own reduced axes.
bool Partition::reduces_in_place(int id, const NodeUse& use) const {
  const Stage& stage = schedule.stages[use.stage];
  return stage.has_reductions && stage.reduced_axes == node(id).op.as<Reduce>().axes &&
         stage.domain == shape(node(id).operands[0]) &&
         use.effect == BufferLayout(shape(id)).broadcast_to(stage.domain);
}

std::optional<Cut> Partition::reason_to_cut(int id) const {
  const Node& own = node(id);
  const auto any_use = [&](auto holds) { return std::ranges::any_of(uses[id], holds); };
  if (own.op.is<Input>()) {
    return std::nullopt;
  }
  if (must_be_stored_[id]) {
    return must_be_stored_[id];
  }
  if (own.op.is<Concatenate>()) {
    return Cut::joined;
  }
  if (own.op.is<Reduce>() &&
      any_use([&](const NodeUse& use) { return !reduces_in_place(id, use); })) {
    return Cut::other_axes;
  }
  if (any_use([&](const NodeUse& use) {
        return use.chain >= 0 && chains_[use.chain].length > longest_chain;
      }) &&
      own.op.is_view()) {
    return Cut::many_views;
  }
  const bool is_cheap = own.rank == 0 && own.is_weak;
  return !is_cheap && own.values_read() != 0 && std::ssize(uses[id]) > most_recomputations
             ? std::optional(Cut::many_uses)
             : std::nullopt;
}

bool Partition::share_a_kernel(int line, int other) const {
  const auto& a = node(line).op.as<Along>();
  const auto& b = node(other).op.as<Along>();
  if (a.kernel >= LineKernel::top) {
    return a.is_sibling_of(b) && node(line).operands == node(other).operands;
  }
  return std::tie(a.kernel, a.axis, a.is_exclusive, a.is_reversed) ==
             std::tie(b.kernel, b.axis, b.is_exclusive, b.is_reversed) &&
         elements_shape(request_, line) == elements_shape(request_, other) &&
         (a.kernel == LineKernel::scan || node(line).operands[1] == node(other).operands[1]);
}

/// The results of one operation are computed once. So either one stage has all their uses, or all
/// of them are stored. This comes to the last of them first.
void Partition::decide_line(int id) {
  if (temporary_of[id] >= 0) {
    return;
  }
  std::vector<int> results;
  std::optional<Cut> reason;
  int only_stage = -1;
  for (int other = id; node(other).op.is<Along>() &&
                       node(other).op.as<Along>().is_sibling_of(node(id).op.as<Along>()) &&
                       node(other).operands == node(id).operands;
       --other) {
    if (!uses[other].empty() || must_be_stored_[other]) {
      results.push_back(other);
    }
    reason = cuts_.contains(other) ? cuts_.at(other)
                                   : (must_be_stored_[other] ? must_be_stored_[other] : reason);
    for (const NodeUse& use : uses[other]) {
      const int line = schedule.stages[use.stage].line;
      only_stage = only_stage < 0 ? use.stage : only_stage;
      const bool is_in_place = use.stage == only_stage && line >= 0 && share_a_kernel(line, id) &&
                               use.effect == BufferLayout(shape(other));
      reason = is_in_place ? reason : reason.value_or(Cut::along_lines);
    }
  }
  if (reason) {
    // The next partition then gives no root a stage for them.
    std::ranges::for_each(results, [&](int result) { cuts_.try_emplace(result, *reason); });
    materialise(results, *reason);
  }
}

void Partition::materialise(const std::vector<int>& ids, Cut reason) {
  std::vector<std::pair<int, StageOperand>> pieces;
  for (const int id : ids) {
    for (NodeUse& use : uses[id]) {
      use.is_load = true;
    }
    const Node& own = node(id);
    const bool is_rounded = own.op.is<Input>() || own.op.is_cast();
    temporary_of[id] = static_cast<int>(schedule.temporaries.size());
    schedule.temporaries.push_back({is_rounded ? own.dtype : own.held_type(), shape(id),
                                    own.op.is<Input>() ? text_of("input {}", id) : own.name(),
                                    reason});
    place(id,
          {StageOperand::Kind::tensor,
           {Buffer::Owner::temporary, temporary_of[id]},
           BufferLayout(shape(id))},
          pieces);
  }
  add_roots(std::move(pieces));
}

void Partition::pass_on(int id, int use) {
  const Node& own = node(id);
  if (uses[id][use].is_load) {
    return;
  }
  const int stage = uses[id][use].stage;
  const int chain = uses[id][use].chain;
  for (int i = 0; i < own.values_read(); ++i) {
    const int operand = own.operands[i];
    int operand_use = -1;
    if (own.op.is<Gather>() && i == 0) {
      must_be_stored_[operand] = Cut::gathered_from;
    } else if (own.op.is<Along>() && own.op.as<Along>().kernel == LineKernel::segments && i == 1) {
      must_be_stored_[operand] = Cut::gives_offsets;
    } else if (own.op.is<Along>()) {
      const Dims& elements = elements_shape(request_, id);
      operand_use =
          add_use(operand, stage,
                  shape(operand) == elements ? -1 : extend(-1, Chain::Link::broadcast, elements));
    } else if (own.op.is<Reduce>()) {
      operand_use = add_use(operand, stage, -1);
    } else if (own.op.is_view()) {
      operand_use = add_use(operand, stage, extend(chain, Chain::Link::view, shape(id), id));
    } else {
      operand_use = add_use(
          operand, stage,
          shape(operand) == shape(id) ? chain : extend(chain, Chain::Link::broadcast, shape(id)));
    }
    uses[id][use].operand_uses.push_back(operand_use);
  }
}

}  // namespace weft::detail::fusion
