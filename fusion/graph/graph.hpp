// A traced expression: typed operations in order, with ranks but no extents.
#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "jit/user_source.hpp"
#include "weft/operands.hpp"

namespace weft::detail::fusion {

/// What its errors start with.
inline constexpr std::string_view fusion_name = "Fusion";
inline constexpr int max_operations = 10'000;

/// The comments say what a node's operands and numbers are.
enum class Op : u8 {
  input,      ///< None; its position.
  pointwise,  ///< Its arguments, which broadcast; for an integer constant, its bits.
  extent,     ///< A model; the axis.
  index,      ///< A model; the axis.
  random,     ///< A model; the generator's position, the draw's number, and 1 for its second word.
  reshape,    ///< The value, then models; for each axis an extent, or -2 less an axis of a model.
  squeeze,    ///< The value; a mask of the axes to drop.
  permute,    ///< The value; the axes.
  slice,      ///< The value; the axis, the start, the stop and the step.
  split,      ///< The value; the axis, the part and the number of parts.
  concatenate,  ///< The parts; the axis.
  gather,       ///< The source, the indices and the fill; the axis.
  reduce,       ///< The value; a mask of the axes, whether they must not be empty, and the total's
                ///< bytes.
};

struct Node {
  Op op;
  /// The promoted type. The value itself is held in this one's compute type.
  DType dtype;
  /// Made of scalars and constants alone, so it sets a result's kind but not its width.
  bool is_weak;
  int rank;
  /// As the user wrote it. A call's starts with "call", so that it is never a built-in name.
  std::string name;
  /// C++, in which $0 is the first argument. For a reduction, the reducer's object.
  std::string code;
  std::vector<int> operands;
  std::vector<i64> numbers;
  /// The value of a real constant.
  long double constant = 0;
  /// Its elements are uniform random numbers, which no rounding may take up to 1.
  bool is_below_one = false;
  /// As its Operation's.
  bool is_long = false;

  DType held_type() const { return compute_dtype(dtype); }
  bool is_cast() const { return op == Op::pointwise && name == "cast"; }
  bool is_constant() const { return op == Op::pointwise && operands.empty(); }
  bool is_view() const { return op >= Op::reshape && op <= Op::split; }
  /// The first so many operands. The others are models, which give only their shape.
  int values_read() const;

  /// A constant's code tells its value, which may be a NaN and so cannot be ordered itself.
  friend bool operator<(const Node& a, const Node& b) {
    const auto key = [](const Node& node) {
      return std::tie(node.op, node.dtype, node.is_weak, node.rank, node.name, node.code,
                      node.operands, node.numbers);
    };
    return key(a) < key(b);
  }
};

/// What must hold of a value that is made of scalars alone. Each call checks it on the host.
struct ScalarRule {
  enum class Kind : u8 {
    fits,            ///< `type` holds the value.
    fits_parameter,  ///< So does the type of parameter `position` of the graph's call number
                     ///< `call`.
    is_whole_power,  ///< The value is a power of integers that is one itself, and fits 64 bits.
    is_probability,
  };

  Kind kind;
  int node;
  /// The operation that takes the value.
  std::string operation;
  DType type = DType::i64;
  int call = 0;
  int position = 0;
};

/// A call of a user's function whose parameters may have types of their own.
struct EntryCall {
  std::shared_ptr<const UserSource> user;
  DType promoted;
  int arguments;
};

struct Graph {
  /// The inputs come first, and each node after its operands.
  std::vector<Node> nodes;
  std::vector<int> outputs;
  std::vector<ScalarRule> scalar_rules;
  /// Of the user's functions.
  std::vector<std::string> sources;
  std::vector<EntryCall> calls;
  int draws = 0;
  /// Whether some operation reads or sets the sign of a NaN.
  bool minds_nan_signs = false;
};

/// The C++ that takes `$0`, a uniform random number, to the last value of `dtype` below 1 if
/// rounding would take it to 1. Empty if `dtype` is no float, or is as wide as `held`.
std::string code_to_stay_below_one(DType held, DType dtype);

/// The bound of a slice that was left out.
inline constexpr i64 no_bound = lowest_integer<i64>;

std::string print(const Graph& graph);

/// Merges equal nodes, and drops those that no output needs.
void simplify(Graph& graph);

}  // namespace weft::detail::fusion
