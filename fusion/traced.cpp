#include "fusion/traced.hpp"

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

}  // namespace

void Traced::complete(const TracedFunction& function, const Inputs& inputs) {
  const TraceInProgress in_progress(*this);
  const std::lock_guard lock(mutex_);
  if (is_complete()) {
    return;
  }
  Graph graph = Trace::of(function, inputs, usual_float_);
  simplify(graph);
  if (environment().dump_ir) {
    std::fputs(print(graph).c_str(), stderr);
  }
  const auto delay = delay_forks();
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
