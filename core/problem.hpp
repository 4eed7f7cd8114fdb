// A call's operands, checked and brought to one set of axes.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>

#include "weft/device/operands/whole.hpp"
#include "weft/operands.hpp"

namespace weft::detail {

using Strides = std::array<i64, max_rank>;

enum class Use : u8 { output, input, scalar, argument, whole, index, selector };

/// The lowest and highest byte offsets at which an element starts.
struct OffsetRange {
  i64 lowest;
  i64 highest;
};

struct ProblemOperand {
  /// The address of the first element visited, a scalar's bytes, or the first index. Then, for an
  /// indexed tensor the bytes of one step of its index, and for that index the steps there are.
  Payload payload;
  /// In bytes, for the problem's axes.
  Strides strides;
  OffsetRange range;
  DType dtype;
  Use use;
  /// Its place in the user's `out` or `in`. -1 for an index that the call adds.
  int position;
  /// For messages about a list, else -1.
  int set = -1;
  /// As weft/device/operands/selection.hpp has them: a tensor's selection, or a selector's flags.
  u32 selection;
  /// False for a placeholder too, whose address tells only its alignment.
  bool has_memory;
  /// Whether two elements share each byte. Its address and its strides then count halves of bytes.
  bool is_packed = false;
  /// For a scalar of source text: whether each new value must be checked against an integer type.
  bool has_integer_parameter;

  u64 address() const { return payload[0]; }
  bool is_tensor() const { return use == Use::output || use == Use::input; }
  /// A whole tensor's own `dtype` is that of the scalar which carries it.
  DType element_dtype() const {
    return use == Use::whole ? static_cast<DType>(payload[1] >> whole_size_bits) : dtype;
  }
  /// In bytes. 0 unless it is indexed.
  u64 index_step() const { return is_tensor() ? payload[1] : 0; }
  /// What a stride of one element is.
  int stride_unit() const { return use == Use::index ? 1 : size_of(dtype); }
  /// Such as "input 1".
  std::string label() const;
};

std::string operand_label(Use use, int position, int set);

/// The outputs, then the index if there is one, then the inputs, then the selectors.
using ProblemOperands = InlineVector<ProblemOperand, max_problem_operands>;

/// Axis 0 is the innermost. Axes are ordered and turned so that output 0 is walked forwards, and
/// merged wherever every operand allows. There is always at least one.
struct Problem {
  Dims shape;
  i64 count;
  int outputs;
  int rank;
  std::array<i64, max_rank> extents{};
  ProblemOperands operands;
  int selectors = 0;
  /// Whether every byte offset in every operand fits 32 signed bits, before an index moves it.
  bool fits_narrow_offsets;

  /// The operands that the function takes or gives.
  int values() const { return operands.size() - selectors; }
  std::span<const ProblemOperand> value_operands() const {
    return {operands.begin(), operands.end() - selectors};
  }
  std::span<const ProblemOperand> selector_operands() const {
    return {operands.end() - selectors, operands.end()};
  }
  bool has_packed_operand() const {
    return std::ranges::any_of(operands, &ProblemOperand::is_packed);
  }
  bool has_packed_output() const {
    return std::ranges::any_of(std::span(operands.begin(), outputs), &ProblemOperand::is_packed);
  }
  bool have_same_strides(const ProblemOperand& a, const ProblemOperand& b) const {
    return std::equal(a.strides.begin(), a.strides.begin() + rank, b.strides.begin());
  }
};

struct Call {
  /// What errors start with.
  std::string_view name;
  const Outputs& outputs;
  const Inputs& inputs;
  bool takes_position;
  /// Null where only a plan is wanted, and operands need no memory.
  const Device* device;

  const Operand& given(const ProblemOperand& operand) const {
    return operand.use == Use::output ? outputs[operand.position] : inputs[operand.position];
  }
};

Problem make_problem(const Call& call);

/// An operand that counts the elements of the axes from `first_axis` on, which are in their
/// logical order.
void add_index(Problem& problem, int first_axis);

/// Sets each operand's range, and `fits_narrow_offsets`.
void find_ranges(Problem& problem);

/// Counts an operand's bytes once along each axis that it is broadcast over. Planners size by it.
i64 distinct_bytes(const Problem& problem, const ProblemOperand& operand);

}  // namespace weft::detail
