// The checks on operands that every form of call makes.
#pragma once

#include "core/problem.hpp"
#include "weft/axes.hpp"

namespace weft::detail {

void check_operand_limit(std::string_view call, std::size_t operands);
void check_operand_count(const Call& call);
void refuse_wholes(const Call& call);

/// Returns the shape that all of the inputs broadcast to.
Dims broadcast_inputs(const Call& call);
/// Checks `axes`, and returns a mask with a bit for each.
u32 reduced_mask(std::string_view call, const Axes& axes, const Dims& shape);
/// Returns the shape of a reduction's results.
Dims reduced_shape(const Call& call, const Axes& axes, KeepDims keep);

/// Refuses an output that is not a view, and an input that is masked.
void check_role(std::string_view call, const Operand& given, bool is_output, int position);

/// Adds one of the call's operands to the problem, with strides of 0.
ProblemOperand& describe_operand(const Call& call, bool is_output, int position, Problem& problem);

/// Checks everything about a tensor but its shape. A tensor that is not accessed needs no memory.
void check_tensor(const Call& call, const ProblemOperand& operand, const View& view,
                  bool is_accessed);

/// Returns a problem that has only the inputs' dtypes and uses, for a call whose outputs are not
/// known.
Problem describe_inputs(std::string_view call, const Inputs& inputs);

}  // namespace weft::detail
