#include "fusion/graph/gradients/backward.hpp"

#include <bit>

#include "core/internal.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/gradients/indexed.hpp"
#include "fusion/graph/gradients/reverse.hpp"
#include "fusion/graph/gradients/saved.hpp"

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

TracedFunction backward_of(const Graph& forward, u32 gathered_inputs, u32 statistics) {
  return {-1, [&forward, gathered_inputs, statistics](std::span<const Value> given) {
            const std::vector<int> saved = statistics_in(forward, statistics);
            const std::size_t first = given.size() - saved.size();
            const Values gradients = trace_backward(forward, gathered_inputs, given.first(first));
            // The copy of the forward graph comes straight after the inputs, since none is
            // gathered.
            const int shift = static_cast<int>(given.size()) - count_inputs(forward);
            for (std::size_t i = 0; i < saved.size(); ++i) {
              Trace::current("gradient").replace(saved[i] + shift, given[first + i]);
            }
            return gradients;
          }};
}

}  // namespace weft::detail::fusion
