#pragma once

#include "core/lists/operand_sets.hpp"
#include "fusion/graph/graph.hpp"

namespace weft::detail::fusion {

/// A fusion's operands, with the checks on their memory made. They must outlast it.
class CheckedCall {
 public:
  /// With no device, only a plan is wanted.
  CheckedCall(const Outputs& given_outputs, const Inputs& given_inputs, const Device* device);

  /// In these, each list stands for one tensor that has the elements of all its sets.
  const Outputs& outputs() const { return sets_ ? sets_->whole().outputs : given_.outputs; }
  const Inputs& inputs() const { return sets_ ? sets_->whole().inputs : given_.inputs; }
  const Device* device() const { return given_.device; }
  const Overwrites& overwrites() const { return overwrites_; }

  void check_types(const Graph& graph, const Options& options) const;
  /// Returns the outputs in their values' shapes. A reduction's may be given with or without its
  /// reduced axes.
  Outputs shaped_outputs(const Graph& graph, const std::vector<Dims>& shapes) const;

 private:
  Call given_;
  std::unique_ptr<const OperandSets> sets_;
  Overwrites overwrites_;
};

}  // namespace weft::detail::fusion
