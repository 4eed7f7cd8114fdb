// One case of the fuzzer: a computation, how it is written, and how it is called. It holds no data.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/common/choices.hpp"
#include "tests/differential/choices.hpp"
#include "tests/support/array.hpp"

namespace test::fuzz {

using weft::DType;

/// The comments say what a node's `numbers` are.
enum class Op : std::uint8_t {
  input,     ///< Its position.
  constant,  ///< None. It has `scalar`.
  cast,
  bit_cast,
  negate,
  abs,
  floor,
  sqrt,
  exp,
  tanh,
  conj,
  real,
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  floor_divide,
  remainder,
  bit_xor,
  copysign,
  less,
  equal,
  call,  ///< None. It is source text for `a < b ? a : b`.
  where,
  index_along,  ///< The axis.
  arange,       ///< None. It is as long as the last axis of its operand.
  flat_index,   ///< None. It is the index of `map_indexed`.
  uniform,      ///< The number of the draw.
  permute,      ///< The axes.
  slice,        ///< The axis, the start and the step.
  reshape,
  broadcast_to,
  flip,           ///< The axis.
  select,         ///< The axis and the index.
  roll,           ///< The axis, and a factor for its second operand, which together give the shift.
  stack,          ///< The axis.
  concatenate,    ///< The axis.
  pad,            ///< The mode, and then two widths for each axis. Its constant is 1.
  gather,         ///< The axis. Its fill is 1.
  whole_at,       ///< The position in its operand, which is given as `whole`.
  cumsum,         ///< The axis, whether it is reversed, and whether it is exclusive.
  last_nonzero,   ///< The axis, and whether it is reversed. It is a scan that does not commute.
  top_values,     ///< The axis.
  top_positions,  ///< The axis.
  segment_sum,    ///< The axis. Its second operand has the offsets.
  segment_mean,   ///< The same.
  group_order,    ///< The number of groups.
  group_offsets,  ///< The same.
  sum,            ///< For this and the rest, a mask of the axes.
  max,
  argmax,
  mean,
  var,
  running_mean,  ///< The mean that comes with a variance, which is not a sum over a count.
  any,
};

inline bool is_pointwise(Op op) {
  return op >= Op::cast && op <= Op::where;
}
inline bool is_along_lines(Op op) {
  return op >= Op::cumsum && op <= Op::group_offsets;
}
inline bool is_reduction(Op op) {
  return op >= Op::sum;
}
const char* name_of(Op op);

struct Node {
  Op op;
  DType dtype;
  Shape shape;
  // NOLINTBEGIN(readability-redundant-member-init): most nodes set only some of these.
  std::vector<int> operands = {};
  std::vector<std::int64_t> numbers = {};
  // NOLINTEND(readability-redundant-member-init)
  /// The type that its operands convert to.
  DType common = DType::f32;
  /// The value of a constant or of a scalar input, neither of which sets a result's width.
  std::optional<Real> scalar = std::nullopt;
  /// Its shape, bounds or widths are written as expressions over its operand's extents.
  bool computes_extents = false;
};

struct Input {
  int node;
  /// The axes along which its stride is 0.
  unsigned repeated_axes = 0;
  /// For the indices of a gather: the extent that they pick from.
  std::optional<std::int64_t> picks_from = std::nullopt;
  /// It is given as `indexed` along this axis.
  std::optional<int> indexed_axis = std::nullopt;
  bool is_list = false;
  /// It has offsets, which never fall.
  bool rises = false;
  bool is_whole = false;
  /// Source text declares its parameter as this type, and not as `T`.
  std::optional<DType> declared = std::nullopt;
};

struct Output {
  enum class Mask : std::uint8_t { none, flags, counts };

  int node;
  DType dtype;
  bool is_list = false;
  /// The input that it overwrites.
  std::optional<int> in_place_of = std::nullopt;
  std::optional<int> scatter_axis = std::nullopt;
  Mask mask = Mask::none;
  /// The axis of its counts, or a mask of the axes that its flags are the same along.
  unsigned mask_axes = 0;
  /// Its store is no conversion, so it keeps an e5m2 infinity.
  bool keeps_infinities = false;
  bool is_accumulated = false;
};

enum class Written : std::uint8_t {
  fusion,
  source_map,
  source_reducer,
  named_reducer,
  lambda,
  compiled_reducer
};

/// The functions that are compiled with the fuzzer.
enum class Compiled : std::uint8_t {
  butterfly,
  selecting_butterfly,
  general_butterfly,
  negated_maximum,
  complex_copy,
  sum,
  argmax,
  var_mean,
};

enum class Calling : std::uint8_t { direct, prepared, prepared_elsewhere, prepared_otherwise };

struct Case {
  /// Nothing if the choices make no valid case.
  static std::optional<Case> from(Choices& choices);

  const Node& node_of(const Input& input) const { return nodes[input.node]; }
  bool has(Op op) const;
  weft::Options options() const;
  /// The computation and the call, for a person to read.
  std::string describe() const;

  Written written;
  Compiled compiled;
  std::vector<Node> nodes;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  /// The shapes of the sets, if the call has lists.
  std::vector<Shape> sets;
  /// Whether an index may be out of range in an indexed input.
  bool has_stray_indices;

  Calling calling;
  bool batch_invariant;
  bool dependent_launch;
  int tile_bytes;
  weft::detail::Forced forced;
};

/// The key and the offset of every case that draws random numbers. Its draws cross 2^32.
inline constexpr weft::Philox generator{0x0123456789abcdef, 0xffffffff};

}  // namespace test::fuzz
