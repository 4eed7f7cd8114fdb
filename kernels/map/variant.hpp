#pragma once

#include <algorithm>

#include "kernels/common/generated_text.hpp"
#include "kernels/common/row_access.hpp"
#include "kernels/map/plan.hpp"

namespace weft::detail {

/// Everything but the user's text that a map's generated source depends on. Pointers, extents,
/// strides and the values of scalars are not here, so they never cause a compile.
struct MapVariant {
  MapVariant(const Problem& problem, const MapPlan& plan, const Target& target, DType type,
             bool fast)
      : promoted(type),
        fast_math(fast),
        tiled(plan.tiles.has_value()),
        outputs(problem.outputs),
        block_threads(plan.block_threads) {
    // One CPU loop serves every layout, and so does one tile kernel.
    const bool fixes_layout = target.vendor != Vendor::cpu && !tiled;
    if (fixes_layout) {
      wide_offsets = plan.wide_offsets;
      peels = plan.cut.peels;
      vector = plan.cut.vector;
      unroll = plan.unroll;
      rank = plan.kernel_rank;
      for (int i = 0; i < problem.operands.size() && problem.selectors != 0; ++i) {
        selection.push_back(problem.operands[i].selection);
      }
      list_bytes = plan.list_bytes;
    }
    is_flat = target.vendor != Vendor::cpu && plan.forced->flat_maps && list_bytes == 0 &&
              problem.selectors == 0 && !problem.has_packed_operand();
    for (int i = 0; i < problem.values(); ++i) {
      const ProblemOperand& operand = problem.operands[i];
      OperandPlan planned{};
      if (fixes_layout) {
        planned = plan.operands[i];
      } else if (tiled && !operand.is_tensor()) {
        // A tile's slots may start anywhere and run along any axis, so no index counts in groups.
        planned = access_without_memory(operand);
      }
      operands.push_back(OperandVariant::of(operand, planned));
    }
  }

  /// For a probe, which depends on no layout.
  MapVariant(DType type, int output_count, const OperandVariants& given)
      : promoted(type), outputs(output_count), operands(given) {}

  DType compute_type() const { return compute_dtype(promoted); }
  bool has_scalars() const {
    return std::ranges::any_of(operands, [](const OperandVariant& operand) {
      return operand.use == Use::scalar || operand.use == Use::argument;
    });
  }
  int selectors() const { return selection.empty() ? 0 : selection.size() - operands.size(); }

  friend bool operator==(const MapVariant&, const MapVariant&) = default;

  DType promoted;
  bool fast_math = false;
  bool tiled = false;
  int outputs;
  int block_threads = 1;
  bool wide_offsets = false;
  bool peels = false;
  bool is_flat = false;
  int vector = 0;
  int unroll = 0;
  int rank = 0;
  int list_bytes = 0;
  OperandVariants operands;
  /// Of each operand and then each selector, if there are any of those.
  InlineVector<u32, max_problem_operands> selection;
};

}  // namespace weft::detail
