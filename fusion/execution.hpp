// A fusion's kernels for one set of layouts. Only addresses and scalars are left to a call.
#pragma once

#include <atomic>
#include <functional>

#include "fusion/call_checks.hpp"
#include "fusion/schedule/placement.hpp"
#include "fusion/schedule/schedule.hpp"
#include "pipeline/work.hpp"

namespace weft::detail::fusion {

class Execution {
 public:
  using FunctionMaker = std::function<std::shared_ptr<const Function>(const Stage&)>;

  struct StageOperands {
    Outputs outputs = out();
    Inputs inputs = in();
  };

  Execution(Schedule schedule, std::vector<i64> scalar_extents, const FunctionMaker& function_of);

  const Schedule& schedule() const { return schedule_; }
  int stages() const { return static_cast<int>(functions_.size()); }
  const Function& function(int stage) const { return *functions_[stage]; }
  const Axes& axes(int stage) const { return axes_[stage]; }
  /// Returns the extents that ScalarRules::check needs.
  std::span<const i64> scalar_extents() const { return scalar_extents_; }
  std::size_t temporary_bytes() const { return temporary_bytes_; }

  /// Returns whether a call has found that one of the kernels is in no cache and cannot be
  /// compiled.
  bool lacks_a_kernel() const { return lacks_a_kernel_; }
  void note_missing_kernel() const { lacks_a_kernel_ = true; }

  /// If `temporaries` is null, they become views with no memory.
  void bind(int stage, const CheckedCall& call, std::byte* temporaries, StageOperands& bound) const;
  View whole(Buffer buffer, const CheckedCall& call, std::byte* temporaries) const;

 private:
  Operand bind_tensor(const StageOperand& operand, const CheckedCall& call,
                      std::byte* temporaries) const;
  Operand bind_operand(const StageOperand& operand, const CheckedCall& call,
                       std::byte* temporaries) const;

  Schedule schedule_;
  std::vector<i64> scalar_extents_;
  std::vector<Axes> axes_;
  std::vector<std::shared_ptr<const Function>> functions_;
  /// Has one place for each temporary.
  std::vector<Placed> places_;
  std::size_t temporary_bytes_;
  mutable std::atomic<bool> lacks_a_kernel_ = false;
};

/// Describes a stage in the user's terms: its operations, and the call's own operands.
Caption caption_of(const Execution& execution, int stage, const CheckedCall& call);

}  // namespace weft::detail::fusion
