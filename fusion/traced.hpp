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
  /// `added_outputs` has a bit for each output that one of the last inputs is to be added to.
  // NOLINTNEXTLINE(modernize-pass-by-value): moving it would copy it too.
  Traced(const InputSignature& signature, DType usual_float, u32 added_outputs)
      : signature_(signature), usual_float_(usual_float), added_outputs_(added_outputs) {}

  bool is_for(const InputSignature& signature, DType usual_float, u32 added_outputs) const {
    return usual_float_ == usual_float && added_outputs_ == added_outputs &&
           signature_ == signature;
  }
  bool is_complete() const { return is_complete_.load(std::memory_order_acquire); }
  /// Traces `function`, unless that has been done. Other threads wait for the first.
  void complete(const TracedFunction& function, const Inputs& inputs);

  // The rest needs a complete trace.

  const Graph& graph() const { return graph_; }
  const ScalarRules& rules() const { return rules_; }
  /// With no device, it leaves out the rules that only a compiler can decide.
  void check_scalars(const Inputs& inputs, std::span<const i64> extents,
                     const Device* device) const;
  /// What those rules compile.
  std::vector<KernelSource> probes(const Target& target) const;

 private:
  Probe probe_of(const ScalarRule& rule) const;

  InputSignature signature_;
  DType usual_float_;
  u32 added_outputs_;
  ForkSafeMutex mutex_;
  std::atomic<bool> is_complete_ = false;
  Graph graph_;
  ScalarRules rules_{graph_};
  /// For each of the graph's calls that a compiler has been asked about.
  mutable AppendOnlyList<std::pair<int, KernelFacts>> call_facts_;
};

}  // namespace weft::detail::fusion
