// Records what a Fusion's function does to its Values.
#pragma once

#include <span>

#include "fusion/graph/graph.hpp"
#include "fusion/graph/operations.hpp"
#include "weft/fusion.hpp"

namespace weft::detail {

class Trace {
 public:
  /// Of the inputs it reads only their dtypes, ranks and roles. An integer that must become a float
  /// becomes `usual_float`.
  static fusion::Graph of(const TracedFunction& function, const Inputs& inputs, DType usual_float);

  /// The thread's own. Each operation that the user calls asks once, and is counted.
  static Trace& for_operation(std::string_view name);

  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// Both refuse a Value of another trace. Only the second takes a generator, and gives its input.
  int id_of(const Value& value) const;
  int generator_of(const Value& value) const;

  const fusion::Node& node(int id) const { return graph_.nodes[id]; }
  int add(fusion::Node node);
  Value value(int id) const {
    const bool is_absent = id < std::ssize(roles_) && roles_[id] == Role::absent;
    return {serial_, id, node(id).dtype, node(id).rank, !is_absent};
  }

  int constant(const Operand& scalar);
  int pointwise(const std::vector<int>& operands);
  /// To the compute type of `dtype`, with no rounding to `dtype` itself.
  int convert(int id, DType dtype);
  /// What the operands' types promote to.
  DType promoted(std::span<const int> operands) const;
  /// An axis of a node, counted from 0.
  int axis_of(int id, i64 axis) const;

  DType usual_float() const { return usual_float_; }

  int next_draw() { return graph_.draws++; }
  /// Returns the source's number in the graph.
  int add_source(const UserSource& user);
  /// Returns the call's number in the graph.
  int add_call(fusion::EntryCall call);
  /// Does nothing unless the rule's node is made of scalars alone. It sets the rule's operation.
  void require(fusion::ScalarRule rule);
  int add_pointwise(DType dtype, std::string name, std::string code, std::vector<int> operands);

  /// Throws an ArgumentError that names the operation and these operands.
  [[noreturn]] void refuse_operands(std::span<const int> operands, std::string_view reason) const;

 private:
  explicit Trace(DType usual_float);
  ~Trace();

  void check_owner(const Value& value) const;
  DType operation_type(const fusion::Operation& operation, std::span<const int> operands) const;
  int round_scalar(int scalar, DType dtype, int compared);

  u64 serial_;
  DType usual_float_;
  /// A function may call another Fusion while it is traced.
  Trace* outer_;
  std::string_view operation_;
  int operations_ = 0;
  std::size_t source_bytes_ = 0;
  std::vector<Role> roles_;
  fusion::Graph graph_;
};

}  // namespace weft::detail
