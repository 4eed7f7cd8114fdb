#include "fusion/graph/split_axes.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace weft::detail::fusion {
namespace {

/// Each item is the number of elements after a place where an axis, or a whole shape, is split.
using Divisions = std::set<i64>;

bool each_divides_the_next(const Divisions& divisions) {
  return std::ranges::adjacent_find(divisions, [](i64 a, i64 b) { return b % a != 0; }) ==
         divisions.end();
}

/// Whether an operation lines up its operands' last axes with its own.
bool aligns_axes(const Node& node) {
  return node.op.is_elementwise() || node.op.is<Broadcast, Reduce>();
}

/// Finds where each node's axes must be split. Axes that an operation lines up are split alike.
class DivisionFinder {
 public:
  explicit DivisionFinder(const ShapedGraph& given) : given_(given) {
    for (const Dims& shape : given.shapes) {
      divisions_.emplace_back(shape.size());
      is_possible_ = is_possible_ && BufferLayout(shape).size() != 0;
    }
    while (is_possible_ && std::exchange(has_changed_, false)) {
      for (int id = 0; id < std::ssize(divisions_); ++id) {
        share_with_operands(id);
        share_with_operands(static_cast<int>(divisions_.size()) - 1 - id);
      }
    }
    for (const std::vector<Divisions>& axes : divisions_) {
      std::size_t rank = axes.size();
      for (const Divisions& own : axes) {
        is_possible_ = is_possible_ && each_divides_the_next(own);
        rank += own.size();
      }
      is_possible_ = is_possible_ && rank <= max_rank;
    }
  }

  bool is_possible() const { return is_possible_; }

  /// Returns the extents that one axis becomes.
  std::vector<i64> factors(int id, int axis) const {
    std::vector<i64> extents;
    i64 rest = given_.shapes[id][axis];
    for (const i64 inner : std::views::reverse(divisions_[id][axis])) {
      extents.push_back(std::exchange(rest, inner) / inner);
    }
    extents.push_back(rest);
    return extents;
  }

 private:
  void add(int id, int axis, i64 division) {
    has_changed_ = divisions_[id][axis].insert(division).second || has_changed_;
  }

  void share(int id, int axis, int other, int other_axis) {
    if (given_.shapes[id][axis] == given_.shapes[other][other_axis]) {
      std::ranges::for_each(divisions_[id][axis], [&](i64 own) { add(other, other_axis, own); });
      std::ranges::for_each(divisions_[other][other_axis], [&](i64 own) { add(id, axis, own); });
    }
  }

  /// Calls `visit` with each of a node's axes, and the number of elements after it.
  void for_each_axis(int id, const auto& visit) const {
    i64 inner = 1;
    for (int axis = given_.shapes[id].size() - 1; axis >= 0; --axis) {
      visit(axis, inner);
      inner *= given_.shapes[id][axis];
    }
  }

  void share_across_reshape(int id, int operand) {
    Divisions all;
    for (const int side : {id, operand}) {
      for_each_axis(side, [&](int axis, i64 inner) {
        all.insert(inner);
        std::ranges::for_each(divisions_[side][axis], [&](i64 own) { all.insert(own * inner); });
      });
    }
    is_possible_ = is_possible_ && each_divides_the_next(all);
    for (const int side : {id, operand}) {
      for_each_axis(side, [&](int axis, i64 inner) {
        for (const i64 division : all) {
          if (is_possible_ && division > inner && division < inner * given_.shapes[side][axis]) {
            add(side, axis, division / inner);
          }
        }
      });
    }
  }

  void share_with_operands(int id) {
    const Node& node = given_.graph.nodes[id];
    for (const int operand : std::span(node.operands).first(node.values_read())) {
      const int rank = given_.shapes[operand].size();
      for (int axis = 0; axis < rank; ++axis) {
        if (aligns_axes(node)) {
          share(id, axis + node.rank - rank, operand, axis);
        } else if (node.op.is<Permute>()) {
          share(id, axis, operand, static_cast<int>(node.op.as<Permute>().axes[axis]));
        }
      }
      if (node.op.is<Reshape, Squeeze>()) {
        share_across_reshape(id, operand);
      }
    }
  }

  const ShapedGraph& given_;
  /// For each axis of each node.
  std::vector<std::vector<Divisions>> divisions_;
  bool is_possible_ = true;
  bool has_changed_ = true;
};

/// Writes the graph again. Any other operation than those above keeps its shapes, between reshapes.
class SplitGraphBuilder {
 public:
  SplitGraphBuilder(const ShapedGraph& given, const DivisionFinder& finder)
      : given_(given), finder_(finder), result_{given.graph, {}} {
    result_.graph.nodes.clear();
    for (int id = 0; id < std::ssize(given.shapes); ++id) {
      ids_.push_back(rebuild(id));
    }
    for (int& output : result_.graph.outputs) {
      output = reshaped(output, given.shapes[output]);
    }
  }

  ShapedGraph& result() { return result_; }

 private:
  int append(Node node, const Dims& shape) {
    node.rank = shape.size();
    result_.graph.nodes.push_back(std::move(node));
    result_.shapes.push_back(shape);
    return static_cast<int>(result_.shapes.size()) - 1;
  }

  /// Returns the new node that has the elements of the given node `id`, in this shape.
  int reshaped(int id, const Dims& shape) {
    if (result_.shapes[ids_[id]] == shape) {
      return ids_[id];
    }
    const auto [known, is_new] = reshapes_.try_emplace({ids_[id], {shape.begin(), shape.end()}});
    if (is_new) {
      const Node& own = given_.graph.nodes[id];
      known->second = append({Reshape{}, own.dtype, 0, {ids_[id]}, false, own.is_below_one}, shape);
    }
    return known->second;
  }

  /// Returns the split shape of node `id`, with as many axes for each of its own as `model` has.
  Dims split_like(int id, int model) const {
    const Dims& own = given_.shapes[id];
    Dims shape;
    for (int axis = 0; axis < own.size(); ++axis) {
      for (const i64 factor :
           finder_.factors(model, axis + given_.shapes[model].size() - own.size())) {
        shape.push_back(own[axis] == 1 ? 1 : factor);
      }
    }
    return shape;
  }

  /// Returns the axes that one of a node's axes becomes.
  auto axes_from(int id, int axis) const {
    i64 first = 0;
    for (int earlier = 0; earlier < axis; ++earlier) {
      first += std::ssize(finder_.factors(id, earlier));
    }
    return std::views::iota(first, first + std::ssize(finder_.factors(id, axis)));
  }

  int rebuild(int id) {
    Node node = given_.graph.nodes[id];
    if (node.op.is<Reshape, Squeeze>()) {
      return ids_[node.operands[0]];
    }
    if (!aligns_axes(node) && !node.op.is<Permute>()) {
      for (int& operand : node.operands) {
        operand = reshaped(operand, given_.shapes[operand]);
      }
      return append(std::move(node), given_.shapes[id]);
    }
    node.operands.resize(node.values_read());
    const int model = node.op.is<Reduce>() ? node.operands[0] : id;
    if (node.op.is<Permute>()) {
      Permute split;
      for (const i64 axis : node.op.as<Permute>().axes) {
        std::ranges::copy(axes_from(node.operands[0], static_cast<int>(axis)),
                          std::back_inserter(split.axes));
      }
      node.op = split;
    } else if (node.op.is<Reduce>()) {
      Reduce split = node.op.as<Reduce>();
      const u32 reduced = std::exchange(split.axes, 0);
      for (int axis = 0; axis < node.rank; ++axis) {
        for (const i64 own : axes_from(model, axis)) {
          split.axes |= (reduced >> axis & 1) << own;
        }
      }
      node.op = split;
    }
    for (int& operand : node.operands) {
      operand = reshaped(operand, split_like(operand, node.op.is<Permute>() ? operand : model));
    }
    return append(std::move(node), split_like(id, model));
  }

  const ShapedGraph& given_;
  const DivisionFinder& finder_;
  ShapedGraph result_;
  /// For each given node, a new one that has its elements in the same order.
  std::vector<int> ids_;
  std::map<std::pair<int, std::vector<i64>>, int> reshapes_;
};

}  // namespace

std::optional<ShapedGraph> with_split_axes(const ShapedGraph& given) {
  const DivisionFinder finder(given);
  if (!finder.is_possible()) {
    return std::nullopt;
  }
  return std::move(SplitGraphBuilder(given, finder).result());
}

}  // namespace weft::detail::fusion
