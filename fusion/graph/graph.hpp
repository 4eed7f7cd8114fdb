// A traced expression: typed operations in order, with ranks but no extents.
#pragma once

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

  DType held_type() const { return compute_dtype(dtype); }
  /// Returns how many of the leading operands it reads. The others are models.
  int values_read() const;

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
  /// The texts of the user's functions.
  std::vector<std::string> sources;
  std::vector<EntryCall> calls;
  int draws = 0;
  /// Whether some operation reads or sets the sign of a NaN.
  bool minds_nan_signs = false;
};

std::string print(const Graph& graph);

/// Merges equal nodes, and drops those that no output needs.
void simplify(Graph& graph);

}  // namespace weft::detail::fusion
