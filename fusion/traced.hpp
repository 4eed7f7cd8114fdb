// A Fusion's graph for one signature, and the checks on a call's scalars that follow from it.
#pragma once

#include <atomic>
#include <optional>

#include "core/signature.hpp"
#include "core/support/append_only_list.hpp"
#include "core/support/fork.hpp"
#include "fusion/graph/scalar_rules.hpp"
#include "kernels/common/probes.hpp"
#include "weft/fusion.hpp"

namespace weft::detail::fusion {

class Traced {
 public:
  /// All that a trace depends on.
  struct Key {
    DType usual_float;
    /// Has a bit for each output that one of the last inputs is to be added to.
    u32 added_outputs;
    /// Has a bit for each indexed input that the graph itself gathers from.
    u32 gathered_inputs;
    InputSignature signature;

    bool operator==(const Key&) const = default;
  };

  // NOLINTNEXTLINE(modernize-pass-by-value): moving it would copy it too.
  explicit Traced(const Key& key) : key_(key) {}

  bool is_for(const Key& key) const { return key_ == key; }
  bool is_complete() const { return is_complete_.load(std::memory_order_acquire); }
  /// Traces `function`, unless that has been done. Other threads wait for the first.
  void complete(const TracedFunction& function, const Inputs& inputs);

  // The rest needs a complete trace.

  const Graph& graph() const { return graph_; }
  /// Returns the graph that a backward function is made from. It still has its Derived nodes, and
  /// those that no output needs.
  const Graph& as_traced() const { return as_traced_; }
  const ScalarRules& rules() const { return rules_; }
  /// With no device, it leaves out the rules that only a compiler can decide.
  void check_scalars(const Inputs& inputs, std::span<const i64> extents,
                     const Device* device) const;
  /// What those rules compile.
  std::vector<KernelSource> probes(const Target& target) const;

 private:
  Probe probe_of(const ScalarRule& rule) const;

  Key key_;
  ForkSafeMutex mutex_;
  std::atomic<bool> is_complete_ = false;
  Graph as_traced_;
  Graph graph_;
  ScalarRules rules_{graph_};
  /// For each of the graph's calls that a compiler has been asked about.
  mutable AppendOnlyList<std::pair<int, KernelFacts>> call_facts_;
};

}  // namespace weft::detail::fusion
