// Replaces the nodes of a backward graph whose work depends on a call's extents.
#include <numeric>

#include "core/support/errors.hpp"
#include "fusion/graph/gradients/backward.hpp"
#include "fusion/graph/gradients/reverse.hpp"
#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {
namespace {

/// Up to so many elements of a line are added back by comparing positions, which needs no sort.
constexpr i64 most_compared = 8;

/// The shapes of the nodes that have been copied to the resolved graph, by their ids there.
using KnownShapes = std::map<int, Dims>;

/// A factor that is constant along the axes is taken out of the sum. The sum then need not wait for
/// it, which spares a norm's backward a round of reductions.
Value sum_of_product(Trace& trace, const Value& x, const Axes& axes, const KnownShapes& shapes) {
  const Node node = trace.node(trace.id_of(x));
  const auto own = shapes.find(trace.id_of(x));
  if (node.op.is(OpId::multiply) && own != shapes.end() && BufferLayout(own->second).size() != 0) {
    for (const int side : {0, 1}) {
      const auto factor = shapes.find(node.operands[side]);
      const Value rest = trace.value(node.operands[1 - side]);
      const auto is_constant = [&](i64 axis) {
        const int position = static_cast<int>(axis) + factor->second.size() - x.rank();
        return position < 0 || factor->second[position] == 1;
      };
      if (factor != shapes.end() && rest.rank() == x.rank() && rest.dtype() == x.dtype() &&
          std::ranges::all_of(axes.named, is_constant)) {
        return sum_of_product(trace, rest, axes, shapes) * trace.value(factor->first);
      }
    }
  }
  return sum(x, axes, keep_dims);
}

Value sum_to(Trace& trace, const Value& x, const Dims& from, const Dims& to,
             const KnownShapes& shapes = {}) {
  const int leading = from.size() - to.size();
  Axes summed;
  for (int axis = 0; axis < from.size(); ++axis) {
    if (from[axis] != (axis < leading ? 1 : to[axis - leading])) {
      summed.named.push_back(axis);
    }
  }
  const Value sums = summed.named.empty() ? x : sum_of_product(trace, x, summed, shapes);
  if (leading == 0) {
    return sums;
  }
  return trace.value(
      trace.add({Squeeze{(1U << leading) - 1}, x.dtype(), to.size(), {trace.id_of(sums)}}));
}

/// What an AddBack node works on.
struct Scatter {
  int axis;
  Value terms;
  Value indices;
  Value model;
  Dims terms_shape;
  Dims indices_shape;
  Dims shape;

  Value result() const {
    if (BufferLayout(terms_shape).size() == 0 || BufferLayout(shape).size() == 0) {
      return spread_like(0, model);
    }
    const bool has_own_lines = with_ones(terms_shape, 1 << axis) == with_ones(shape, 1 << axis);
    return has_own_lines && terms_shape[axis] <= most_compared ? by_comparing() : by_sorting();
  }

  Value is_within() const { return indices >= 0 && indices < extent(model, axis); }

  Value by_comparing() const {
    const auto count = static_cast<int>(terms_shape[axis]);
    const Values each_term = count == 1 ? Values{terms} : split(terms, axis, count);
    const Values each_index = count == 1 ? Values{indices} : split(indices, axis, count);
    const auto placed = [&](int i) {
      return where(index_along(model, axis) == each_index[i], each_term[i], 0);
    };
    Value total = placed(0);
    for (int i = 1; i < count; ++i) {
      total += placed(i);
    }
    return total;
  }

  /// The axes along which the indices vary become one, whose elements are sorted by their
  /// destinations. Each run of equal ones is then a segment, so every call adds in the same order.
  Value by_sorting() const {
    const auto is_merged = [&](i64 own) {
      return own == axis || indices_shape[static_cast<int>(own)] != 1;
    };
    std::vector<i64> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](i64 own) { return is_merged(own) ? axis : own; });

    Value keys = 0;
    Value groups = 1;
    Values merged_shape;
    Values result_shape;
    int merged_axis = 0;
    for (const i64 next : order) {
      const auto own = static_cast<int>(next);
      result_shape.push_back(extent(model, own));
      if (is_merged(own) && shape[own] != 1) {
        keys = keys * result_shape.back() + (own == axis ? indices : index_along(indices, own));
        groups *= result_shape.back();
      }
      if (own == axis) {
        merged_axis = static_cast<int>(merged_shape.size());
        merged_shape.emplace_back(-1);
      } else if (!is_merged(own)) {
        merged_shape.push_back(result_shape.back());
      }
    }
    const auto [sorted, offsets] = group_by(permute(where(is_within(), keys, -1), order), groups);
    Values line(merged_shape.size(), 1);
    line[merged_axis] = -1;
    const Value runs =
        gather(reshape(permute(terms, order), merged_shape), merged_axis, reshape(sorted, line), 0);
    return permute(reshape(sum(runs, segments(merged_axis, offsets)), result_shape),
                   Permute{order}.inverse());
  }
};

Values trace_resolved(const Graph& graph, const std::vector<Dims>& shapes, const Outputs& outputs) {
  const Trace::Composite composite("gradient");
  Trace& trace = composite.trace();
  std::map<int, Scatter> scatters;
  KnownShapes known;
  const std::vector<int> ids = trace.include(graph, [&](int id, Node node) {
    const auto operand = [&](int position) { return trace.value(node.operands[position]); };
    const auto shape = [&](int position) { return shapes[graph.nodes[id].operands[position]]; };
    for (int position = 0; position < std::ssize(node.operands); ++position) {
      known.emplace(node.operands[position], shape(position));
    }
    if (node.op.is<SumBack>()) {
      // A sum along the axis of a scatter, as in a cross entropy, needs only the scattered terms.
      const auto found = scatters.find(graph.nodes[id].operands[0]);
      if (found != scatters.end() && node.rank == shape(0).size() &&
          shapes[id][found->second.axis] == 1) {
        const Scatter& own = found->second;
        const Value terms = where(own.is_within(), own.terms, 0);
        return trace.id_of(sum_to(trace, terms, own.terms_shape, shapes[id]));
      }
      return trace.id_of(sum_to(trace, operand(0), shape(0), shapes[id], known));
    }
    if (node.op.is<AddBack>()) {
      const Scatter scatter{node.op.as<AddBack>().axis,
                            operand(0),
                            converted(operand(1), DType::i64),
                            operand(2),
                            shape(0),
                            shape(1),
                            shapes[id]};
      scatters.emplace(id, scatter);
      return trace.id_of(scatter.result());
    }
    if (node.op.is<Broadcast, Reshape>() && shape(0) == shapes[id]) {
      return node.operands[0];
    }
    return node.op.is<Input>() ? id : trace.copy(std::move(node));
  });
  Values results;
  for (int i = 0; i < outputs.size(); ++i) {
    results.push_back(role_of(outputs[i]) == Role::absent ? 0 : trace.value(ids[i]));
  }
  return results;
}

}  // namespace

ShapedGraph resolve(const Graph& graph, const std::vector<Dims>& shapes, const Outputs& outputs,
                    const Inputs& inputs) {
  const auto function = [&](std::span<const Value> /*inputs*/) {
    return trace_resolved(graph, shapes, outputs);
  };
  ShapedGraph resolved = retraced(function, inputs);
  for (const Node& node : resolved.graph.nodes) {
    if (node.op.is<NoGradient>()) {
      throw NoDerivativeError(text_of("{}: vjp: {}", fusion_name, node.op.as<NoGradient>().reason));
    }
  }
  return resolved;
}

}  // namespace weft::detail::fusion
