#include "fusion/merge/pieces.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "fusion/merge/rewrite.hpp"
#include "fusion/nest/thread_work.hpp"

namespace weft::detail::fusion {
namespace {

/// Scheduling takes time with the square of the pieces, so it is bounded by this.
constexpr std::size_t most_pieces = 64;
/// A thread may compute a small reduction that this many elements need, on a GPU and on the CPU.
constexpr double most_repeats = 16;
constexpr double most_cpu_repeats = 4;

class Cutter {
 public:
  Cutter(NestContext& context, std::vector<Piece>& pieces) : context_(context), pieces_(pieces) {
    std::vector<int> waiting = context.graph.outputs;
    for (const int output : waiting) {
      readers_[output].insert(-1);
    }
    while (!waiting.empty()) {
      const int id = waiting.back();
      waiting.pop_back();
      for (const int operand :
           std::span(context.node(id).operands).first(context.node(id).values_read())) {
        if (readers_[operand].empty()) {
          waiting.push_back(operand);
        }
        readers_[operand].insert(id);
      }
    }
  }

  /// A nest cannot work along lines, so plain kernels store those results for it.
  void store_lines() {
    for (const auto& [id, readers] : readers_) {
      if (context_.node(id).op.is<Along>()) {
        store(id, Cut::along_lines);
      }
    }
  }

  /// Returns whether the piece needed another node to be stored.
  bool cut_for(const Piece& piece) {
    if (is_along_lines(context_, piece)) {
      return false;
    }
    const Segment segment = segment_of(context_, piece);
    if (segment.survey.overworked >= 0) {
      store(segment.survey.overworked, Cut::many_uses);
      return true;
    }
    // A reduction comes after those within it. They are left to the kernel that does that one.
    std::set<int> left;
    for (const Survey::Reduction& own : std::views::reverse(segment.survey.reductions)) {
      if (!left.contains(own.parent) && is_inlined(context_, segment, own)) {
        continue;
      }
      if (!left.contains(own.parent) && (own.repeats > 1 || own.parent >= 0)) {
        store(hoisted(own.node), Cut::shared_widely);
        return true;
      }
      // A mean over rows' results, as of a loss, would leave each of those to a kernel of its own.
      if (own.is_nested && own.repeats <= 1 && !is_inlined(context_, segment, own)) {
        store(context_.node(own.parent).operands[0], Cut::other_axes);
        return true;
      }
      left.insert(own.node);
    }
    return false;
  }

 private:
  /// Work on a reduction's result and scalars is done once by the reduction's kernel, for nothing.
  int hoisted(int reduction) {
    int best = reduction;
    for (int id = reduction; readers_[id].size() == 1 && *readers_[id].begin() >= 0;) {
      const int operand = std::exchange(id, *readers_[id].begin());
      const Node& reader = context_.node(id);
      const auto is_free = [&](int other) {
        return other == operand || (context_.node(other).is_weak && context_.node(other).rank == 0);
      };
      const bool is_pointwise =
          reader.op.is_elementwise() && std::ranges::all_of(reader.operands, is_free);
      if (context_.stored.contains(id) || (!is_pointwise && !reader.op.is<Squeeze>())) {
        break;
      }
      best = is_pointwise ? id : best;
    }
    return best;
  }

  void store(int id, Cut reason) {
    if (context_.stored.contains(id) || pieces_.size() >= most_pieces) {
      throw Unfit();
    }
    const DType dtype = context_.exact_dtype(id);
    // An output that holds the value exactly needs no temporary beside it.
    for (Piece& piece : pieces_) {
      if (piece.node == id && holds_exactly(context_, piece) && !context_.is_in_place()) {
        piece.is_computed = true;
        context_.stored.emplace(id, piece.destination);
        return;
      }
    }
    if (context_.node(id).op.is<Along>()) {
      pieces_.push_back(
          {id, context_.add_temporary(id, dtype, BufferLayout(context_.shapes[id]), reason), true});
      return;
    }
    // It has its inputs' order in memory, so that neither its writer nor its readers transpose.
    const Dims& shape = context_.shapes[id];
    Dims strides = shape;
    const std::vector<int> order = order_in_memory(context_, id);
    i64 stride = 1;
    for (auto axis = order.rbegin(); axis != order.rend(); stride *= shape[*axis++]) {
      strides[*axis] = stride;
    }
    pieces_.push_back({id, context_.add_temporary(id, dtype, {shape, strides}, reason), true});
  }

  NestContext& context_;
  std::vector<Piece>& pieces_;
  /// For each node that an output needs. An output itself is read by -1.
  std::map<int, std::set<int>> readers_;
};

}  // namespace

bool holds_exactly(const NestContext& context, const Piece& piece) {
  const DType dtype = piece.destination.dtype;
  return !piece.box && (dtype == context.exact_dtype(piece.node) ||
                        dtype == context.node(piece.node).held_type());
}

bool is_inlined(const NestContext& context, const Segment& segment,
                const Survey::Reduction& reduction) {
  const bool is_alone = reduction.repeats <= 1 && reduction.parent < 0;
  if (reduction.count <= (is_alone ? 2 * small_reduction : small_reduction) &&
      reduction.repeats <= (context.on_cpu() ? most_cpu_repeats : most_repeats)) {
    return true;
  }
  if (!context.on_cpu() && is_short_column(reduction)) {
    return true;
  }
  if (context.on_cpu() || reduction.is_nested || !reduction.is_along_memory ||
      reduction.count > longest_team_reduction) {
    return false;
  }
  return std::ranges::any_of(segment.survey.orders, [&](const std::vector<int>& order) {
    i64 row = 1;
    for (const int axis : std::span(order).subspan(row_start(order, reduction))) {
      row *= segment.domain[axis];
    }
    return row <= longest_team_reduction && reduction.repeats <= 2.0 * static_cast<double>(row);
  });
}

bool is_nestable(const NestContext& context, const Segment& segment) {
  return segment.survey.overworked < 0 && std::ranges::all_of(
                                              segment.survey.reductions,
                                              [&](const Survey::Reduction& reduction) {
                                                return is_inlined(context, segment, reduction);
                                              });
}

void add_temporaries(NestContext& context, std::vector<Piece>& pieces) {
  Cutter cutter(context, pieces);
  cutter.store_lines();
  for (std::size_t i = 0; i < pieces.size();) {
    i += cutter.cut_for(Piece(pieces[i])) ? 0 : 1;
  }
}

}  // namespace weft::detail::fusion
