#pragma once

#include "core/lists/operand_sets.hpp"
#include "fusion/graph/graph.hpp"

namespace weft::detail::fusion {

/// Returns a bit for each output that is accumulated but not indexed. Each of those is one more
/// input too, which the graph adds to its value.
u32 outputs_added_in_graph(const Outputs& outputs);

/// A fusion's operands, with the checks on their memory made. They must outlast it.
class CheckedCall {
 public:
  /// With no device, only a plan is wanted. With `gathers`, each indexed input becomes a table
  /// whose new first axis is the indexed one, and its indices follow the call's own inputs.
  CheckedCall(const Outputs& given_outputs, const Inputs& given_inputs, const Device* device,
              bool gathers = false);

  /// In these, each list stands for one tensor that has the elements of all its sets.
  const Outputs& outputs() const { return sets_ ? sets_->whole().outputs : given_.outputs; }
  const Inputs& inputs() const {
    return sets_ ? sets_->whole().inputs : (extended_ ? *extended_ : given_.inputs);
  }
  /// Returns a bit for each input that has become a table.
  u32 gathered_inputs() const { return gathered_inputs_; }
  const Device* device() const { return given_.device; }
  const Overwrites& overwrites() const { return overwrites_; }

  void check_types(const Graph& graph, const Options& options) const;
  /// Returns the outputs in their values' shapes. A reduction's may be given with or without its
  /// reduced axes.
  Outputs shaped_outputs(const Graph& graph, const std::vector<Dims>& shapes) const;

 private:
  void add_input(const Operand& input, int overwritten_by);
  void take_apart(int indexed_input);

  Call given_;
  std::unique_ptr<const OperandSets> sets_;
  /// The inputs, if there are more than the call has given.
  std::unique_ptr<Inputs> extended_;
  u32 gathered_inputs_ = 0;
  Overwrites overwrites_;
};

}  // namespace weft::detail::fusion
