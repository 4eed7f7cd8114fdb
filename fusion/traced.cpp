#include "fusion/traced.hpp"

#include <bit>
#include <cstdio>

#include "core/support/environment.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/trace.hpp"

namespace weft::detail::fusion {
namespace {

/// Marks a trace as under way on this thread. Traces nest where a function calls a Fusion on
/// arrays.
class TraceInProgress : Pinned {
 public:
  explicit TraceInProgress(const Traced& traced) : traced_(traced) {
    for (const TraceInProgress* other = outer_; other != nullptr; other = other->outer_) {
      if (&other->traced_ == &traced) {
        refuse(fusion_name,
               "the function is called on arrays during its own trace, with the same dtypes and "
               "ranks");
      }
    }
    innermost = this;
  }
  ~TraceInProgress() { innermost = outer_; }

 private:
  static inline thread_local const TraceInProgress* innermost = nullptr;

  const Traced& traced_;
  const TraceInProgress* outer_ = innermost;
};

/// The sum is taken in the output's compute type, so a narrow float is rounded only once.
Value added_to(Value held, const Value& value) {
  const Trace::Composite composite("accumulated");
  const Node& node = composite.trace().node(composite.trace().id_of(value));
  // A reduction's output may be given with or without its reduced axes.
  if (held.rank() != value.rank() && node.op.is<Reduce, Squeeze>()) {
    held = reshape(held, extents_of(value));
  }
  const DType type = compute_dtype(held.dtype());
  const Value term =
      cast(value, type == DType::f32 && value.dtype() == DType::f64 ? DType::f64 : type);
  return type == DType::boolean ? held || term : held + term;
}

TracedFunction adding_to_outputs(const TracedFunction& function, u32 outputs) {
  return {-1, [&function, outputs](std::span<const Value> inputs) {
            std::size_t next = inputs.size() - std::popcount(outputs);
            check_arity(function, static_cast<int>(next));
            std::vector<Value> results = function.call(inputs.first(next));
            for (int i = 0; i < std::min<i64>(std::ssize(results), max_operands); ++i) {
              results[i] =
                  (outputs >> i & 1) != 0 ? added_to(inputs[next++], results[i]) : results[i];
            }
            return results;
          }};
}

}  // namespace

void Traced::complete(const TracedFunction& function, const Inputs& inputs) {
  const TraceInProgress in_progress(*this);
  const std::lock_guard lock(mutex_);
  if (is_complete()) {
    return;
  }
  const u32 added = key_.added_outputs;
  Graph as_traced = Trace::of(added == 0 ? function : adding_to_outputs(function, added), inputs,
                              key_.usual_float);
  merge_common(as_traced);
  Graph graph = as_traced;
  simplify(graph);
  if (environment().dump_ir) {
    std::fputs(print(graph).c_str(), stderr);
  }
  const auto delay = delay_forks();
  as_traced_ = std::move(as_traced);
  graph_ = std::move(graph);
  rules_ = ScalarRules(graph_);
  is_complete_.store(true, std::memory_order_release);
}

Probe Traced::probe_of(const ScalarRule& rule) const {
  const EntryCall& call = graph_.calls[rule.call];
  Probe probe{call.user, false, call.promoted, 1, {}};
  for (int i = 0; i < call.arguments; ++i) {
    probe.inputs.push_back(OperandVariant{DType::boolean, Use::input, {}});
  }
  return probe;
}

void Traced::check_scalars(const Inputs& inputs, std::span<const i64> extents,
                           const Device* device) const {
  if (graph_.scalar_rules.empty()) {
    return;
  }
  const auto parameter_type = [&](const ScalarRule& rule) -> std::optional<DType> {
    if (device == nullptr) {
      return std::nullopt;
    }
    const auto* known = call_facts_.find([&](const auto& one) { return one.first == rule.call; });
    if (known == nullptr) {
      known = &call_facts_.add({rule.call, probe_of(rule).facts(*device)});
    }
    return known->second.declared[1 + rule.position];
  };
  rules_.check(graph_, inputs, extents, std::cref(parameter_type));
}

std::vector<KernelSource> Traced::probes(const Target& target) const {
  std::vector<KernelSource> sources;
  for (const ScalarRule& rule : graph_.scalar_rules) {
    if (rule.kind == ScalarRule::Kind::fits_parameter) {
      sources.push_back(probe_of(rule).source(target));
    }
  }
  return sources;
}

}  // namespace weft::detail::fusion
