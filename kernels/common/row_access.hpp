// How a row is cut into slots, and how each operand's share of a slot is then reached.
#pragma once

#include <optional>
#include <span>

#include "core/problem.hpp"
#include "weft/detail/lambda.hpp"

namespace weft::detail {

struct RowCut {
  int vector = 1;
  /// Whether vectors start where output 0 is aligned, and not at the start of the row.
  bool peels = false;
  /// Whether neighbouring threads take neighbouring elements, so that every access is strided.
  bool spreads = false;
  /// Whether each element is a slot of its own, because each is selected separately.
  bool singles = false;

  friend bool operator==(const RowCut&, const RowCut&) = default;
};

struct OperandPlan {
  Access access;
  /// The bytes of one access.
  u8 access_bytes;
  bool non_temporal = false;

  friend bool operator==(const OperandPlan&, const OperandPlan&) = default;
};

// `exact_width` is true for a compiled kernel, which can use any access width, not only the widest.

OperandPlan access_without_memory(const ProblemOperand& operand);
/// Plans a position operand that counts up by one, from a multiple of `alignment` in each vector.
OperandPlan adjacent_indices(int vector, int alignment);
/// Plans adjacent elements in vectors aligned to `alignment`, or nothing if that is too little.
std::optional<OperandPlan> vector_access(const ProblemOperand& operand, int vector, int alignment,
                                         bool exact_width);
OperandPlan element_access(const ProblemOperand& operand, bool is_broadcast, bool exact_width);

/// Returns an access that assumes nothing of the operand's strides or alignment.
OperandPlan access_for_any_layout(const ProblemOperand& operand);

/// Refuses an operand whose `best` access is worse than the one that a kernel was `compiled` for.
/// Where no whole vector is loaded, any stride will do.
void check_access_serves(std::string_view call, const ProblemOperand& operand, OperandPlan best,
                         OperandPlan compiled, bool has_vectors);

bool has_dtypes(const PrebuiltKernel& kernel, const Problem& problem);

inline bool is_contiguous(const ProblemOperand& operand) {
  return operand.is_tensor() && operand.strides[0] == size_of(operand.dtype);
}

/// Returns whether each element is used once. A broadcast operand comes from the cache instead.
bool is_streamed(const Problem& problem, const ProblemOperand& operand);

/// These two say whether peeling could align output 0's vectors, and whether it is worth doing.
bool can_peel(const Problem& problem);
bool should_peel(const Problem& problem, int vector);

/// A prebuilt kernel loads a misaligned vector one element at a time. Returns whether so many
/// operands are misaligned that spreading the row touches fewer cache lines.
bool should_spread(const Problem& problem, RowCut cut);

/// Returns the bytes to which peeling aligns output 0.
int peeled_alignment(const Problem& problem, int vector);

/// Returns the most slots that a row of `elements` can have.
i64 slots_in_row(const Problem& problem, RowCut cut, i64 elements);

/// Returns the largest power of two, up to the widest access, that divides the address of the first
/// vector of every row.
int row_alignment(const Problem& problem, const ProblemOperand& operand, RowCut cut);

/// Works as row_alignment, for rows that are peeled to align `leader` to `elements` elements.
int peeled_row_alignment(const Problem& problem, const ProblemOperand& operand,
                         const ProblemOperand& leader, int elements);
/// The same for rows along any `axis`, measured from the rows of `leader` if there is one.
int alignment_along(const Problem& problem, const ProblemOperand& operand, int axis,
                    const ProblemOperand* leader = nullptr);

OperandPlan plan_operand(const Problem& problem, const ProblemOperand& operand, RowCut cut,
                         bool exact_width);

/// Returns whether every contiguous operand's vectors take the widest accesses.
bool has_aligned_vectors(const Problem& problem, RowCut cut);

/// Returns whether these accesses come near the speed of global memory. If not, tiles do better.
bool rows_are_fast(const Problem& problem, RowCut cut, std::span<const OperandPlan> operands);

std::string explain_access(DType dtype, OperandPlan planned);

}  // namespace weft::detail
