#include "fusion/graph/gradients/backward.hpp"

#include <bit>

#include "core/internal.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/gradients/indexed.hpp"
#include "fusion/graph/gradients/reverse.hpp"

namespace weft::detail::fusion {
namespace {

int count_inputs(const Graph& graph) {
  return static_cast<int>(
      std::ranges::count_if(graph.nodes, [](const Node& node) { return node.op.is<Input>(); }));
}

/// An output and the cotangent that the call gives it.
struct Cotangent {
  int position;
  Value output;
  Value given;

  /// Returns it in the output's shape and compute type. One number serves for every element.
  Value as_gradient() const {
    // Any value serves for a complex output, since the first step back from it is an obstacle.
    if (kind_of(output.dtype()) == Kind::complex) {
      return output;
    }
    if (given.rank() != 0 && given.rank() != output.rank()) {
      refuse(fusion_name, "vjp: output {} is of rank {}, but its cotangent is of rank {}", position,
             output.rank(), given.rank());
    }
    if (kind_of(given.dtype()) == Kind::complex) {
      refuse(fusion_name, "vjp: output {} is real, but its cotangent is complex", position);
    }
    const Value held = converted(given, output.dtype());
    return given.rank() == 0 ? spread_like(held, output) : held;
  }
};

std::vector<Cotangent> cotangents_of(const Trace& trace, const std::vector<int>& outputs,
                                     std::span<const Value> given) {
  std::vector<Cotangent> cotangents;
  auto next = given.begin();
  for (int i = 0; i < std::ssize(outputs); ++i) {
    const Value output = trace.value(outputs[i]);
    if (is_real_float(output.dtype()) || given.size() == outputs.size()) {
      const Value& cotangent = *next++;
      if (cotangent.has_value() && kind_of(output.dtype()) >= Kind::floating) {
        cotangents.push_back({i, output, cotangent});
      }
    }
  }
  return cotangents;
}

Values trace_backward(const Graph& forward, u32 gathered_inputs, std::span<const Value> given) {
  const Trace::Composite composite("gradient");
  Trace& trace = composite.trace();
  const int count = count_inputs(forward);
  const int taken = inputs_of_backward(forward);
  const auto own = std::ssize(given) - std::popcount(gathered_inputs);
  if (own != taken && own != count + std::ssize(forward.outputs)) {
    refuse(fusion_name, "vjp: it takes {} and {}, but the call has {}", counted(count, "input"),
           counted(taken - count, "cotangent"), counted(own, "input"));
  }
  const auto [inputs, outputs] = include_with_gathers(trace, forward, given, gathered_inputs);

  Values sources;
  for (int i = 0; i < count; ++i) {
    if (has_gradient(trace.role_of_input(i), inputs[i].dtype())) {
      sources.push_back(inputs[i]);
    }
  }
  Reversal reversal(sources);
  const std::vector<Cotangent> cotangents =
      cotangents_of(trace, outputs, std::span(inputs).subspan(count));
  for (const Cotangent& cotangent : cotangents) {
    reversal.add(cotangent.output, cotangent.as_gradient());
  }
  reversal.run();

  Values gradients;
  for (const Value& source : sources) {
    const Value gradient = reversal.gradient_of(source).value_or(spread_like(0, source));
    gradients.push_back(gradient.dtype() == source.dtype() ? gradient
                                                           : cast(gradient, source.dtype()));
    for (const auto& [position, output, cotangent] : cotangents) {
      if (cotangent.rank() != 0) {
        trace.require(ExtentRule::Kind::cotangent, gradients.back(),
                      {trace.id_of(output), trace.id_of(cotangent)}, position);
      }
    }
  }
  if (gradients.empty()) {
    refuse(fusion_name, "vjp: no input is a tensor of real floats, so there is no gradient");
  }
  return gradients;
}

}  // namespace

int inputs_of_backward(const Graph& forward) {
  const auto is_float = [&](int id) { return is_real_float(forward.nodes[id].dtype); };
  return count_inputs(forward) + static_cast<int>(std::ranges::count_if(forward.outputs, is_float));
}

TracedFunction backward_of(const Graph& forward, u32 gathered_inputs) {
  return {-1, [&forward, gathered_inputs](std::span<const Value> given) {
            return trace_backward(forward, gathered_inputs, given);
          }};
}

u32 inputs_read_backwards(const Graph& forward, const Inputs& inputs, u32 wanted) {
  Graph graph;
  try {
    Inputs all = inputs;
    for (const int id : forward.outputs) {
      const Node& output = forward.nodes[id];
      all.push_back(View::placeholder(output.dtype, std::vector<i64>(output.rank, 1)));
    }
    graph = Trace::of(backward_of(forward, 0), all, DType::f32);
  } catch (const ArgumentError&) {
    // The forward call must still work. The backward gives this error itself, if it is ever called.
    return ~0U;
  }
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
    read |= id < inputs.size() && is_read[id] ? 1U << id : 0;
  }
  return read;
}

}  // namespace weft::detail::fusion
