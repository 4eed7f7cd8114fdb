#pragma once

#include "core/lists/operand_sets.hpp"
#include "core/packing.hpp"
#include "fusion/graph/graph.hpp"

namespace weft::detail::fusion {

/// Returns a bit for each output that is accumulated but not indexed. Each of those is one more
/// input too, which the graph adds to its value.
u32 outputs_added_in_graph(const Outputs& outputs);

/// Returns the operands with each packed one as the bytes that hold it.
template <bool AreOutputs>
OperandList<AreOutputs> as_bytes(OperandList<AreOutputs> operands) {
  for (int i = 0; i < operands.size(); ++i) {
    if (operands[i].view().is_packed()) {
      operands[i] = bytes_of_packed(
          fusion_name, operand_label(AreOutputs ? Use::output : Use::input, i, -1), operands[i]);
    }
  }
  return operands;
}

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
  bool has_packed_operand() const { return bytes_ != nullptr; }
  /// In these, each packed operand is the bytes that hold it. Kernels take those.
  const Outputs& stored_outputs() const { return bytes_ ? bytes_->outputs : outputs(); }
  const Inputs& stored_inputs() const { return bytes_ ? bytes_->inputs : inputs(); }
  /// Returns a bit for each input that has become a table.
  u32 gathered_inputs() const { return gathered_inputs_; }
  const Device* device() const { return given_.device; }
  const Overwrites& overwrites() const { return overwrites_; }

  void check_types(const Graph& graph, const Options& options) const;
  /// Returns the outputs in their values' shapes. A reduction's may be given with or without its
  /// reduced axes.
  Outputs shaped_outputs(const Graph& graph, const std::vector<Dims>& shapes) const;

 private:
  struct Bytes {
    Outputs outputs;
    Inputs inputs;
  };

  void add_input(const Operand& input, int overwritten_by);
  void take_apart(int indexed_input);

  Call given_;
  std::unique_ptr<const OperandSets> sets_;
  /// The inputs, if there are more than the call has given.
  std::unique_ptr<Inputs> extended_;
  std::unique_ptr<const Bytes> bytes_;
  u32 gathered_inputs_ = 0;
  Overwrites overwrites_;
};

}  // namespace weft::detail::fusion
