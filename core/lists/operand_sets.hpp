// A call whose operands include lists. Each list stands for one tensor of rank 1, which has its
// sets' elements one after another. Any other tensor has one element, or that same shape.
#pragma once

#include <vector>

#include "core/lists/set_spans.hpp"
#include "core/support/pinned.hpp"

namespace weft::detail {

bool any_is_list(const Outputs& outputs, const Inputs& inputs);

class OperandSets : Pinned {
 public:
  /// Makes every check on shapes and memory.
  explicit OperandSets(const Call& call);

  int size() const { return static_cast<int>(firsts_.size()) - 1; }
  i64 elements() const { return firsts_.back(); }
  /// Returns the call with each list as one tensor of all its sets' elements, and each view
  /// broadcast to its set's shape. The call has no device, since a list has no memory of its own.
  const Call& whole() const { return whole_; }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the constructor ends by making it.
  const SetSpans& spans() const { return *spans_; }

  /// Adds one set's operands.
  void bind(int set, Outputs& outputs, Inputs& inputs) const;

  /// Calls `visit` with the problem of each set that has elements. `whole` is the problem of
  /// `whole()`, and supplies the scalars. `make` turns a Call into a problem.
  template <class SetProblem, class Maker, class Visitor>
  void for_each(const SetProblem& whole, Maker make, Visitor visit) const {
    SetProblem row = whole;
    for (int set = 0; set < size(); ++set) {
      if (firsts_[set] == firsts_[set + 1]) {
        continue;
      }
      if (describe_as_row(set, whole, row)) {
        visit(row);
        continue;
      }
      Outputs outputs = out();
      Inputs inputs = in();
      bind(set, outputs, inputs);
      SetProblem own = make(Call{name_, outputs, inputs, whole_.takes_position, nullptr});
      continue_from_whole(set, whole, own);
      visit(own);
    }
  }

 private:
  template <class Visitor>
  void for_each_operand(Visitor visit);
  void find_shapes();
  Dims shape_of(int set) const;
  void fit_list(Operand& list, ViewName name) const;
  void fit_tensor(Operand& tensor, ViewName name) const;
  void fit_selectors(Operand& operand, ViewName name) const;

  /// Describes a set as one row, which is quick. Fails unless each view is dense or one element.
  bool describe_as_row(int set, const Problem& whole, Problem& row) const;
  Operand in_set(const Operand& operand, int set) const;
  void continue_from_whole(int set, const Problem& whole, Problem& own) const;

  std::string name_;
  Outputs outputs_;
  Inputs inputs_;
  Call whole_;
  /// The lists that decide the sets' shapes: the first output that is a list, or else every list.
  std::vector<std::span<const View>> leaders_;
  /// The number of elements before each set, followed by the total.
  std::vector<i64> firsts_;
  std::optional<SetSpans> spans_;
};

/// Returns what `read` makes of a call's inputs, once any lists among them have been broadcast.
template <class Reader>
auto with_whole_inputs(std::string_view name, const Inputs& inputs, Reader read) {
  const Outputs unknown = out(std::nullopt);
  const Call call{name, unknown, inputs, false, nullptr};
  return any_is_list(unknown, inputs) ? read(OperandSets(call).whole()) : read(call);
}

}  // namespace weft::detail
