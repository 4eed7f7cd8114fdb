// A traced expression: typed operations in order, with ranks but no extents.
#pragma once

#include <algorithm>
#include <compare>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "fusion/graph/op.hpp"
#include "jit/user_source.hpp"

namespace weft::detail::fusion {

/// A fusion's errors start with this name.
inline constexpr std::string_view fusion_name = "Fusion";
inline constexpr int max_operations = 10'000;

/// The name of the user's operation, where a node is only one of those that it is made of. All
/// origins compare as equal, so that they never keep equal nodes from being merged.
struct Origin {
  std::string_view name;

  bool operator==(const Origin& /*other*/) const { return true; }
  auto operator<=>(const Origin& /*other*/) const { return std::strong_ordering::equal; }
};

struct Node {
  Op op;
  /// The promoted type. The value itself is held in this one's compute type.
  DType dtype;
  int rank;
  std::vector<int> operands;
  /// It is made of scalars and constants alone, so it sets a result's kind but not its width.
  bool is_weak = false;
  /// Its elements are uniform random numbers, which no rounding may take up to 1.
  bool is_below_one = false;
  /// It is an integer or a bool that is made of extents and constants alone. The trace sets this.
  bool is_extent = false;
  Origin origin = {};

  DType held_type() const { return compute_dtype(dtype); }
  /// Returns how many of the leading operands it reads. The others are models or extents.
  int values_read() const;
  /// Returns the name of the user's operation that made it, for messages.
  std::string name() const { return origin.name.empty() ? op.name() : std::string(origin.name); }

  auto operator<=>(const Node&) const = default;
};

/// What must hold of a value that is made of scalars alone. Each call checks it on the host.
struct ScalarRule {
  enum class Kind : u8 {
    fits,            ///< `type` holds the value.
    fits_parameter,  ///< Parameter `position` of the graph's call number `call` holds it.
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

/// What an operation that is made of other nodes asks of its operands' extents. Inferring shapes
/// checks it before it comes to those nodes, so that an error speaks of what the user wrote.
struct ExtentRule {
  enum class Kind : u8 {
    same_shapes,       ///< The operands all have one shape.
    index,             ///< The second operand is a position along `axis` of the first.
    widths,            ///< The first operand is padded by the others, which are two for each axis.
    repeating_widths,  ///< The same with its own elements, which an empty axis lacks.
    blocks,  ///< The second operand is the size of blocks that divide `axis` of the first.
    scales,  ///< The second operand has the shape of the first, which has an item for each block.
    cotangent,  ///< The second operand has the shape of the first, which is output number `axis`.
  };

  Kind kind;
  /// The operation's result. The rule is dropped with it.
  int result;
  std::vector<int> operands;
  int axis;
  std::string_view operation;

  int last_operand() const { return std::ranges::max(operands); }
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
  /// Once the graph is simplified, these are in the order of their last operands.
  std::vector<ExtentRule> extent_rules;
  /// The texts of the user's functions.
  std::vector<std::string> sources;
  std::vector<EntryCall> calls;
  int draws = 0;
  /// Whether some operation reads or sets the sign of a NaN.
  bool minds_nan_signs = false;
};

/// Returns what computes a pointwise node on the host, or null if nothing does.
Evaluator evaluator_of(const Graph& graph, const Node& node);

/// Returns a node's value if it is a real constant, converted or not.
std::optional<double> constant_of(const Graph& graph, int id);
/// Whether a node is a division that is cheaper where many elements share its divisor.
bool can_share_divisor(const Graph& graph, const Node& node);

std::string print(const Graph& graph);

/// Makes one node of equal ones.
void merge_common(Graph& graph);
/// Drops the nodes that no output needs.
void drop_dead(Graph& graph);
/// Does both, and first drops what only a gradient needs.
void simplify(Graph& graph);

}  // namespace weft::detail::fusion
