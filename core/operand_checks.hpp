// The checks on operands that every form of call makes.
#pragma once

#include "core/problem.hpp"
#include "weft/options.hpp"

namespace weft::detail {

void check_operand_limit(std::string_view call, std::size_t operands);
void check_operand_count(const Call& call);

/// Returns the shape that all of the inputs broadcast to.
Dims broadcast_inputs(const Call& call);

/// Refuses an output that is not a view, and an input that is masked.
void check_role(std::string_view call, const Operand& given, bool is_output, int position);

/// Adds one of the call's operands to the problem, with strides of 0.
ProblemOperand& describe_operand(const Call& call, bool is_output, int position, Problem& problem);

/// Checks everything about a tensor but its shape. A tensor that is not accessed needs no memory.
void check_tensor(const Call& call, const ProblemOperand& operand, const View& view,
                  bool is_accessed);

void check_workspace(std::string_view call, std::span<const ProblemOperand> operands,
                     Workspace given, std::size_t needed);
[[noreturn]] void refuse_workspace_within(std::string_view call, std::string_view operand);

}  // namespace weft::detail
