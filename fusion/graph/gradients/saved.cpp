#include "fusion/graph/gradients/saved.hpp"

#include "core/internal.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/gradients/backward.hpp"
#include "fusion/graph/gradients/reverse.hpp"

namespace weft::detail::fusion {
namespace {

/// Each takes an operand, so only a graph's first reductions are offered.
constexpr u32 offered_statistics = 0xff;

/// Returns a bit for each input of the backward function that the wanted gradients read.
u32 inputs_read(const Graph& forward, const Inputs& inputs, u32 wanted, u32 statistics) {
  Inputs all = inputs;
  std::vector<int> given = forward.outputs;
  std::ranges::copy(statistics_in(forward, statistics), std::back_inserter(given));
  for (const int id : given) {
    const Node& node = forward.nodes[id];
    all.push_back(View::placeholder(node.held_type(), std::vector<i64>(node.rank, 1)));
  }
  Graph graph = Trace::of(backward_of(forward, 0, statistics), all, DType::f32);
  simplify(graph);
  std::vector<bool> is_read(graph.nodes.size());
  auto gradient = graph.outputs.begin();
  for (int i = 0; i < inputs.size(); ++i) {
    if (has_gradient(role_of(inputs[i]), inputs[i].view().dtype())) {
      const int id = *gradient++;
      is_read[id] = is_read[id] || (wanted >> i & 1) != 0;
    }
  }
  u32 read = 0;
  for (int id = static_cast<int>(is_read.size()) - 1; id >= 0; --id) {
    for (int i = 0; is_read[id] && i < graph.nodes[id].values_read(); ++i) {
      is_read[graph.nodes[id].operands[i]] = true;
    }
    read |= id < all.size() && is_read[id] ? 1U << id : 0;
  }
  return read;
}

}  // namespace

std::vector<int> statistics_in(const Graph& forward, u32 statistics) {
  std::vector<int> ids;
  for (int id = 0; id < std::ssize(forward.nodes) && statistics != 0; ++id) {
    if (forward.nodes[id].op.is<Reduce>() && is_real_float(forward.nodes[id].dtype)) {
      if ((statistics & 1) != 0) {
        ids.push_back(id);
      }
      statistics >>= 1;
    }
  }
  return ids;
}

TracedFunction with_statistics(const Graph& forward, u32 statistics) {
  return {-1, [&forward, statistics](std::span<const Value> /*inputs*/) {
            const Trace::Composite composite("statistic");
            Trace& trace = composite.trace();
            // Both graphs have the same inputs, so each node keeps its id.
            const auto copy = [&](int id, Node node) {
              return node.op.is<Input>() ? id : trace.copy(std::move(node));
            };
            Values results;
            for (const int id : trace.include(forward, copy)) {
              results.push_back(trace.value(id));
            }
            for (const int id : statistics_in(forward, statistics)) {
              results.push_back(cast(trace.value(id), trace.node(id).held_type()));
            }
            return results;
          }};
}

BackwardReads reads_of_backward(const Graph& forward, const Inputs& inputs, u32 wanted) {
  // The forward call must work even if its backward cannot. That gives its own error, if it is
  // called.
  BackwardReads reads{~0U, 0};
  try {
    reads.inputs = inputs_read(forward, inputs, wanted, 0);
    const auto first = inputs.size() + std::ssize(forward.outputs);
    const auto offered = std::ssize(statistics_in(forward, offered_statistics));
    if (offered != 0 && first + offered + inputs.size() <= max_operands) {
      reads.statistics = inputs_read(forward, inputs, wanted, offered_statistics) >> first;
    }
  } catch (const ArgumentError&) {  // NOLINT(bugprone-empty-catch): see above.
  }
  return reads;
}

}  // namespace weft::detail::fusion
