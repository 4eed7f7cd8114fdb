#pragma once

#include "core/map_plan.hpp"

namespace weft::detail {

/// Everything but the user's text that a map's generated source depends on. Pointers, extents,
/// strides and the values of scalars are not here, so they never cause a compile.
struct MapVariant {
  struct Operand {
    DType dtype;
    bool is_argument;
    Access access;
    u8 access_bytes;
    bool non_temporal;

    friend bool operator==(const Operand&, const Operand&) = default;
  };

  MapVariant(const MapProblem& problem, const MapPlan& plan, const Target& target, DType type,
             bool fast)
      : compute_type(type),
        fast_math(fast),
        wide_offsets(plan.wide_offsets),
        outputs(problem.outputs),
        vector(plan.vector),
        unroll(plan.unroll),
        rank(plan.kernel_rank),
        block_threads(plan.block_threads) {
    for (int i = 0; i < problem.operands.size(); ++i) {
      const MapOperand& operand = problem.operands[i];
      // One CPU loop serves every layout.
      const OperandPlan planned = target.vendor == Vendor::cpu ? OperandPlan{} : plan.operands[i];
      operands.push_back(Operand{operand.dtype, operand.use == Use::argument, planned.access,
                                 planned.access_bytes, planned.non_temporal});
    }
  }

  friend bool operator==(const MapVariant&, const MapVariant&) = default;

  DType compute_type;
  bool fast_math;
  bool wide_offsets;
  int outputs;
  int vector;
  int unroll;
  int rank;
  int block_threads;
  InlineVector<Operand, max_operands> operands;
};

}  // namespace weft::detail
