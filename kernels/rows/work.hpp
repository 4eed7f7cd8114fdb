// The family of row kernels, as the pipeline sees it. A row kernel holds a row on the chip through
// several rounds of reductions, with pointwise work between them.
#pragma once

#include "kernels/rows/plan.hpp"
#include "pipeline/load_kernel.hpp"

namespace weft::detail {

/// A row kernel's provider of code, which only a fusion's stage can be.
class RowFunction : public Function {
 public:
  struct Loaded {
    CompiledKernel kernel;
    /// The largest cluster that the device allows this kernel.
    int cluster_blocks;
  };

  using Function::Function;

  WorkPointer bind(const Request& request) const final;
  const Loaded& load(const RowVariant& variant, const Request& request) const;

  virtual const RowNeeds& needs() const = 0;
  virtual KernelSource source(const RowVariant& variant, const Target& target) const = 0;

 private:
  LoadedKernels<RowVariant, Loaded> loaded_;
};

class RowWork final : public Work {
 public:
  RowWork(const RowFunction& function, const Request& request);

  const Problem& problem() const { return plan_.problem(); }
  const RowPlan& plan() const { return plan_; }

  bool is_empty() const override { return false; }
  void start(const Launcher& launcher, std::byte* workspace) const override;
  void describe(const Caption& caption, PlanFacts& facts) const override;

 private:
  RowPlan plan_for(const Request& request) const;

  const RowFunction& function_;
  const Target& target_;
  /// The largest cluster that the plan may take, which can be less than the target's.
  int cluster_blocks_;
  RowPlan plan_;
  KernelCode code_;
};

}  // namespace weft::detail
