// Grows a case's computation, one random step at a time.
#pragma once

#include "tests/differential/case.hpp"

namespace test::fuzz {

class GraphBuilder {
 public:
  /// `made` has its form and its sets. The builder gives it nodes and inputs.
  GraphBuilder(Case& made, Choices& choices, Shape base, DType usual_float)
      : case_(made), choices_(choices), base_(std::move(base)), usual_float_(usual_float) {}

  /// Returns the nodes that are to be its outputs.
  std::vector<int> build();

  /// Thrown where the choices ask for what weft would refuse.
  struct Unfit {};

 private:
  /// What kinds of step a fusion takes.
  enum class Family : std::uint8_t { pointwise, reduction, rows, anything, lines };

  const Node& node(int id) const { return case_.nodes[id]; }
  int last() const { return static_cast<int>(case_.nodes.size()) - 1; }
  bool has_lists() const { return !case_.sets.empty(); }

  std::vector<int> build_fusion();
  std::vector<int> build_source();
  std::vector<int> build_compiled();

  int add(Node made);
  int apply(Op op, const std::vector<int>& operands);
  int cast(int id, DType dtype) { return add({Op::cast, dtype, node(id).shape, {id}}); }
  int reduce(Op op, int id, unsigned axes, bool keeps_axes);
  int new_tensor(const Shape& shape, std::optional<DType> dtype = std::nullopt);
  int new_scalar(const std::string& name, bool is_input);
  int add_scalar(Real value, bool is_input);
  int broadcast_partner(const std::string& name, const Shape& shape);

  void take_steps(Family family, int most);
  int earlier_tensor(const std::string& name);
  int partner(const std::string& name, int id);
  unsigned choose_axes(const std::string& name, int rank);
  void pointwise_step(const std::string& name, int id);
  void position_step(const std::string& name, int id);
  int reduction_step(const std::string& name, int id, bool keeps_axes);
  void neighbours_step(const std::string& name, int id);
  void groups_step(const std::string& name, int id);
  void line_step(const std::string& name, int id);
  int running_sum(const std::string& name, int id);
  void view_step(const std::string& name, int id);
  void rearranging_step(const std::string& name, int id);
  void padding_step(const std::string& name, int id, int axis);
  int sliced(const std::string& name, int id, int axis);

  Case& case_;
  Choices& choices_;
  Shape base_;
  DType usual_float_;
  /// Source text can use no node before its parameters.
  int first_usable_ = 0;
  bool may_index_ = false;
  int draws_ = 0;
};

std::int64_t size_of(const Shape& shape);

}  // namespace test::fuzz
