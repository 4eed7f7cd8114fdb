// A fusion's kernels for one set of layouts. Only addresses and scalars are left to a call.
#pragma once

#include <atomic>
#include <functional>

#include "fusion/schedule/placement.hpp"
#include "fusion/stage_kernel.hpp"
#include "pipeline/plan_details.hpp"

namespace weft::detail::fusion {

class Execution {
 public:
  using KernelSource = std::function<std::shared_ptr<const StageKernel>(const Stage&)>;

  /// One call's memory.
  struct Operands {
    const Outputs& outputs;
    const Inputs& inputs;
    const Options& options;
    /// Null for a plan.
    void* temporaries;
  };

  Execution(Schedule schedule, std::vector<i64> scalar_extents, const KernelSource& kernel_of);

  int stages() const { return static_cast<int>(kernels_.size()); }
  const StageKernel& kernel(int stage) const { return *kernels_[stage]; }
  const Dims& axes(int stage) const { return axes_[stage].named; }
  /// As ScalarRules::extents_in gives them.
  std::span<const i64> scalar_extents() const { return scalar_extents_; }
  std::size_t temporary_bytes() const { return temporary_bytes_; }
  /// Whether a stage whose source has yet to compile comes after one that writes an output.
  bool may_fail_after_writing() const { return writes_outputs_early_ && !has_compiled_; }
  void note_compiled() const { has_compiled_ = true; }

  StageCall call_of(int stage, const Operands& operands) const;
  PlanDetails plan(const Target& target, const Operands& operands) const;

 private:
  View whole(Buffer buffer, const Operands& operands) const;
  Operand bind_tensor(const StageOperand& operand, const Operands& operands) const;
  Operand bind(const StageOperand& operand, const Operands& operands) const;

  Schedule schedule_;
  std::vector<i64> scalar_extents_;
  std::vector<Axes> axes_;
  std::vector<std::shared_ptr<const StageKernel>> kernels_;
  /// One for each temporary.
  std::vector<Tenant> places_;
  std::size_t temporary_bytes_;
  bool writes_outputs_early_ = false;
  mutable std::atomic<bool> has_compiled_ = false;
};

}  // namespace weft::detail::fusion
