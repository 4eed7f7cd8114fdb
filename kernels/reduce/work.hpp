// The reduction family, as the pipeline sees it.
#pragma once

#include "kernels/common/family.hpp"
#include "kernels/reduce/launches.hpp"

namespace weft::detail {

using ReduceProvider = Provider<ReduceProblem, ReduceWalk>;
template <>
WorkPointer ReduceProvider::bind_kernel(const Request& request) const;

class ReduceWork final : public KernelWork<ReduceProblem, ReduceWalk> {
 public:
  ReduceWork(const ReduceProvider& provider, const Request& request);
  /// A set writes no output, but leaves its totals in the workspace. Only a list with no elements
  /// is an ordinary reduction.
  ReduceWork(const ReduceProvider& provider, const Request& request, const ReduceProblem& set,
             const ReduceWalk& walk, DType promoted);
  static WorkPointer over_lists(const ReduceProvider& provider, const Request& request);

  const ReducePlan& plan() const { return plan_; }
  bool has_kernel_of(const ReduceWalk& other) const { return plan_.walk == other; }
  i64 launches() const { return on_cpu() ? 1 : ReduceLaunches(problem(), plan_, 0).count(); }
  const HostReducer& loops() const {
    return *static_cast<const HostReducer*>(code().kernel.loaded);
  }
  /// One set of CPU loops serves any problem of the same dtypes. With `total`, the one output's
  /// accumulator goes there. The result does not depend on the number of threads.
  void run_on_cpu(const ReduceProblem& any, void* total) const;
  /// Combines such accumulators, and writes the outputs of the problem that they are the parts of.
  void finish_on_cpu(ReduceProblem whole, std::span<const std::byte> totals) const;

  std::size_t workspace_bytes() const override { return plan_.teams.workspace_bytes; }
  void start(const Launcher& launcher, std::byte* workspace) const override;
  void describe(const Caption& caption, PlanFacts& facts) const override;
  Patchable patchable() const override { return {&problem(), sizeof(ReduceHeader)}; }

 private:
  /// Shares out the work among threads, which depends on the accumulator's size.
  ReducePlan complete_plan(bool leaves_parts) const;

  ReducePlan plan_;
};

}  // namespace weft::detail
