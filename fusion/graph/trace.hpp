// Records what a Fusion's function does to its Values.
#pragma once

#include <span>

#include "core/support/pinned.hpp"
#include "fusion/graph/graph.hpp"
#include "weft/fusion.hpp"

namespace weft::detail {

void check_arity(const TracedFunction& function, int inputs);

std::vector<Value> extents_of(const Value& x);

/// Is `weft::scan` with a function, but takes twice as many values, which its gradient may need.
Values scan_many(const std::function<Values(const Values&, const Values&)>& combine,
                 const Values& xs, ScanAxis axis);
inline constexpr int most_scanned_values = max_operands / 2;

class Trace : Pinned {
 public:
  /// Marks an operation that is made of others. While it lives, errors and new nodes take its name.
  /// It counts towards the limit, and those others do not.
  class Composite : Pinned {
   public:
    /// `name` must outlive the graph.
    explicit Composite(std::string_view name);
    ~Composite() { trace_.composite_ = outer_; }

    Trace& trace() const { return trace_; }

   private:
    Trace& trace_;
    std::string_view outer_;
  };

  /// Traces a function. It reads only the inputs' dtypes, ranks and roles. An integer that must
  /// become a float becomes `usual_float`.
  static fusion::Graph of(const TracedFunction& function, const Inputs& inputs, DType usual_float);

  /// Returns the thread's trace. Errors then start with `name`.
  static Trace& current(std::string_view name);
  /// The same for an operation that the user calls, which counts towards the limit.
  static Trace& for_operation(std::string_view name);

  /// Both refuse a Value of another trace. Only the second takes a generator, and gives its input.
  int id_of(const Value& value) const;
  int generator_of(const Value& value) const;
  /// Also refuses a Value that is no extent. `noun` says what it is for, such as "the start".
  int extent_of(const Value& value, std::string_view noun) const;
  /// Returns the ids of values that are to be joined. Refuses none, and ranks that differ.
  std::vector<int> parts_of(const std::vector<Value>& parts) const;

  Role role_of_input(int position) const { return roles_[position]; }
  const fusion::Graph& graph() const { return graph_; }
  const fusion::Node& node(int id) const { return graph_.nodes[id]; }
  int add(fusion::Node node);
  Value value(int id) const {
    const bool is_absent = id < std::ssize(roles_) && roles_[id] == Role::absent;
    return {serial_, id, node(id).dtype, node(id).rank, !is_absent};
  }

  int size() const { return static_cast<int>(graph_.nodes.size()); }
  /// Adds a node of another graph as it is. Its operands must be this trace's.
  int copy(fusion::Node node);
  /// Adds a graph whose inputs are the first of this trace's, which must have no sources or draws
  /// yet. `place` is given each node's id, and the node with its operands' new ids. It returns the
  /// node's own new id. This returns those of the graph's outputs.
  std::vector<int> include(const fusion::Graph& graph,
                           const std::function<int(int, fusion::Node)>& place);
  /// Gives the readers of node `id` an earlier value in its place.
  void replace(int id, const Value& earlier);
  /// Returns `result` with a derivative of its own. An integer or a scalar has no use for one.
  Value derive(const Value& result, fusion::Derived how, const std::vector<Value>& others);

  int constant(const Operand& scalar);
  /// Adds an operation of the table, with the conversions that its typing asks for.
  int pointwise(fusion::OpId op, const std::vector<int>& operands);
  /// Converts to the compute type of `dtype`, with no rounding to `dtype` itself.
  int convert(int id, DType dtype);
  /// Returns what the operands' types promote to.
  DType promoted(std::span<const int> operands) const;
  /// Checks an axis of a node, and returns it counted from 0.
  int axis_of(int id, i64 axis) const;

  DType usual_float() const { return usual_float_; }

  void mind_nan_signs(bool minds) { graph_.minds_nan_signs = graph_.minds_nan_signs || minds; }
  int next_draw() { return graph_.draws++; }
  /// Returns the source's number in the graph.
  int add_source(const UserSource& user);
  /// Returns the call's number in the graph.
  int add_call(fusion::EntryCall call);
  /// Does nothing unless the rule's node is made of scalars alone. It sets the rule's operation.
  void require(fusion::ScalarRule rule);
  /// Adds an ExtentRule of the Composite that is under way.
  void require(fusion::ExtentRule::Kind kind, const Value& result, std::vector<int> operands,
               int axis = 0);

  /// Returns `x`, and requires that blocks of `size` divide it along `axis`.
  Value in_blocks(const Value& x, int axis, const Value& size);
  /// Wraps a result whose dtype is a 4-bit integer, since it is computed in 8 bits.
  int wrapped(int id);

  /// Throws an ArgumentError that names the operation and these operands.
  [[noreturn]] void refuse_operands(std::span<const int> operands, std::string_view reason) const;

 private:
  explicit Trace(DType usual_float);
  ~Trace();

  int add_pointwise(DType dtype, fusion::Pointwise op, std::vector<int> operands);
  void check_owner(const Value& value) const;
  DType operation_type(const fusion::Operation& operation, std::span<const int> operands) const;
  int round_scalar(int scalar, DType dtype, int compared);

  u64 serial_;
  DType usual_float_;
  /// A function may call another Fusion while it is traced.
  Trace* outer_;
  std::string_view operation_;
  /// The name of the Composite that is under way, or empty.
  std::string_view composite_;
  int operations_ = 0;
  std::size_t source_bytes_ = 0;
  std::vector<Role> roles_;
  fusion::Graph graph_;
};

}  // namespace weft::detail
