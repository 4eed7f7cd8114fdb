// Takes gradients back through the nodes of the current trace, and adds the nodes that compute
// them.
#pragma once

#include <map>
#include <optional>

#include "fusion/graph/trace.hpp"

namespace weft::detail::fusion {

inline bool is_real_float(DType dtype) {
  return kind_of(dtype) == Kind::floating;
}

/// Returns `x` in the compute type of `dtype`, with no rounding to `dtype` itself.
Value converted(const Value& x, DType dtype);
/// Broadcasts `x` to the shape of `model`, in its compute type.
Value spread_like(const Value& x, const Value& model);
/// Adds up `x` along the axes that `model` is broadcast along.
Value sum_back(const Value& x, const Value& model);

/// A rule throws this where no gradient can pass.
struct Obstacle : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One node, with the gradient of its result. A gradient always has its value's shape.
struct Step {
  Trace& trace;
  Node node;
  Value result;
  Value gradient;

  Value operand(int position) const { return trace.value(node.operands[position]); }
};

// Each of these returns the gradient of a step's operand, or nothing if it is 0.

/// The gradient may still have the result's shape.
std::optional<Value> pull_through_pointwise(const Step& step, int operand);
Value pull_through_reduction(const Step& step);
/// Serves views, joins, gathers, pads and rolls, and the nodes that undo those.
Value pull_through_move(const Step& step, int operand);

/// Returns the gradient of each operand of a scan, in the results' shape. `gradients` has an item
/// for each result.
std::vector<std::optional<Value>> pull_through_scan(
    const Step& first, const std::vector<std::optional<Value>>& gradients);

class Reversal {
 public:
  /// It will find the gradients of `sources`, through the nodes that the trace has now.
  explicit Reversal(const Values& sources);

  /// Adds to the gradient of a value. This does nothing unless that depends on a source.
  void add(const Value& value, const Value& gradient);
  void run();

  /// Returns nothing for a gradient of 0, and a NoGradient node if there is an obstacle.
  std::optional<Value> gradient_of(const Value& source);

 private:
  /// A split is known by its axis and its number of pieces.
  using Splits = std::map<std::pair<int, int>, std::vector<std::optional<Value>>>;

  struct State {
    bool is_source = false;
    std::optional<Value> gradient;
    /// The gradients of its pieces, which are joined once all are known.
    Splits splits;
    /// Why its gradient is unknown, or empty.
    std::string obstacle;
  };

  /// Returns the positions of a node's operands that depend on a source and get a gradient from it.
  std::vector<int> live_operands(const Node& node) const;
  void join_splits(int id);
  void pull(int id, const Value& gradient);
  void pull_scan(int id);

  Trace& trace_;
  /// Has each node that depends on a source.
  std::map<int, State> states_;
};

}  // namespace weft::detail::fusion
