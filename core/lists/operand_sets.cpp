#include "core/lists/operand_sets.hpp"

#include <algorithm>

#include "core/broadcast.hpp"
#include "core/internal.hpp"
#include "core/operand_checks.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

bool is_list(const Operand& operand) {
  return role_of(operand) == Role::list;
}

std::string label_of(ViewName name) {
  return operand_label(name.use, name.position, name.set);
}

/// Returns the stride from each element to the next in row-major order, if that is always 1 or 0.
std::optional<i64> even_step(const View& view) {
  bool is_dense = true;
  bool is_one_element = true;
  i64 inner = 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (view.shape()[axis] != 1) {
      is_dense = is_dense && view.strides()[axis] == inner;
      is_one_element = is_one_element && view.strides()[axis] == 0;
      inner *= view.shape()[axis];
    }
  }
  return is_dense || is_one_element ? std::optional<i64>(is_dense) : std::nullopt;
}

}  // namespace

bool any_is_list(const Outputs& outputs, const Inputs& inputs) {
  return std::ranges::any_of(outputs, is_list) || std::ranges::any_of(inputs, is_list);
}

OperandSets::OperandSets(const Call& call)
    : name_(call.name),
      outputs_(call.outputs),
      inputs_(call.inputs),
      whole_{name_, outputs_, inputs_, call.takes_position, nullptr} {
  check_operand_count(call);
  find_shapes();
  for_each_operand([&](Operand& operand, ViewName name) {
    check_role(name_, operand, name.use == Use::output, name.position);
    fit_selectors(operand, name);
    if (is_list(operand)) {
      fit_list(operand, name);
    } else if (role_of(operand) == Role::tensor) {
      fit_tensor(operand, name);
    }
  });
  // The leaders were the caller's lists. Each list here now has every set's shape, so one will do.
  leaders_.clear();
  for_each_operand([&](const Operand& operand, ViewName /*name*/) {
    if (is_list(operand) && leaders_.empty()) {
      leaders_.push_back(Internal::sets(operand));
    }
  });
  spans_.emplace(Call{name_, outputs_, inputs_, false, call.device}, size());
}

template <class Visitor>
void OperandSets::for_each_operand(Visitor visit) {
  for (int i = 0; i < outputs_.size(); ++i) {
    visit(outputs_[i], ViewName{Use::output, i});
  }
  for (int i = 0; i < inputs_.size(); ++i) {
    visit(inputs_[i], ViewName{Use::input, i});
  }
}

void OperandSets::find_shapes() {
  ViewName first{};
  for_each_operand([&](const Operand& operand, ViewName name) {
    if (!is_list(operand)) {
      return;
    }
    const std::span<const View> views = Internal::sets(operand);
    if (leaders_.empty()) {
      first = name;
    } else if (views.size() != leaders_[0].size()) {
      refuse(name_, "{} is a list of {}, but {} is a list of {}", label_of(name),
             counted(std::ssize(views), "view"), label_of(first), leaders_[0].size());
    }
    if (leaders_.empty() || first.use == Use::input) {
      leaders_.push_back(views);
    }
  });
  firsts_.assign(leaders_[0].size() + 1, 0);
  for (int set = 0; set < size(); ++set) {
    const i64 count = leaders_.size() == 1 ? leaders_[0][set].size()
                                           : View(nullptr, DType::u8, shape_of(set)).size();
    if (__builtin_add_overflow(firsts_[set], count, &firsts_[set + 1])) {
      refuse(name_, "its sets have more than 2^63 elements");
    }
  }
}

/// A view that does not broadcast with those before it is left for `fit_list` to refuse.
Dims OperandSets::shape_of(int set) const {
  Dims shape = leaders_[0][set].shape();
  for (const std::span<const View> views : leaders_) {
    if (views[set].shape() != shape) {
      shape = broadcast_shapes(shape, views[set].shape()).value_or(shape);
    }
  }
  return shape;
}

void OperandSets::fit_list(Operand& list, ViewName name) const {
  const std::span<const View> views = Internal::sets(list);
  std::vector<View> widened;
  for (name.set = 0; name.set < size(); ++name.set) {
    const View& view = views[name.set];
    if (leaders_.size() == 1 && view.shape() == leaders_[0][name.set].shape()) {
      continue;
    }
    const Dims shape = shape_of(name.set);
    if (view.shape() == shape) {
      continue;
    }
    if (name.use == Use::output || !broadcasts_to(view.shape(), shape)) {
      refuse(name_, "{} has shape {}, which does not {} its set's shape {}", label_of(name),
             to_text(view.shape()), name.use == Use::output ? "match" : "broadcast to",
             to_text(shape));
    }
    if (widened.empty()) {
      widened.assign(views.begin(), views.end());
    }
    widened[name.set] = view.broadcast_to(shape);
  }
  if (!widened.empty()) {
    list = Internal::with_sets(View::placeholder(list.view().dtype(), {elements()}),
                               std::move(widened));
  }
}

void OperandSets::fit_tensor(Operand& tensor, ViewName name) const {
  const View& view = tensor.view();
  if (view.size() != 1 && view.shape() != Dims{elements()}) {
    refuse(name_, "{} has shape {}, but beside these lists it must have one element, or shape [{}]",
           label_of(name), to_text(view.shape()), elements());
  }
  if (view.size() == 1 && view.rank() > 1 && name.use == Use::input) {
    tensor = view.reshape({1});
  }
}

void OperandSets::fit_selectors(Operand& operand, ViewName name) const {
  std::vector<Selector> flags;
  for (const Selector& selector : Internal::selectors(operand)) {
    const bool is_one = selector.view.size() != 0 && repeats_one_element(selector.view);
    if (selector.kind != Selector::Kind::flag || !is_one) {
      refuse(name_, "{} is indexed or masked, but beside lists only one flag for all may mask it",
             label_of(name));
    }
    flags.push_back({selector.kind, Internal::with_layout(selector.view, {}, {}, 0)});
  }
  if (!flags.empty()) {
    operand = Internal::with_selectors(operand, std::move(flags));
  }
}

bool OperandSets::describe_as_row(int set, const Problem& whole, Problem& row) const {
  if (whole.count == 1) {
    return false;
  }
  row.count = firsts_[set + 1] - firsts_[set];
  row.extents[0] = row.count;
  row.shape = {row.count};
  for (int i = 0; i < whole.values(); ++i) {
    const ProblemOperand& all = whole.operands[i];
    ProblemOperand& own = row.operands[i];
    if (!all.is_tensor() || !is_list(whole_.given(all))) {
      own.payload[0] = all.payload[0] + (firsts_[set] * all.strides[0]);
      continue;
    }
    const View& view = Internal::sets(whole_.given(all))[set];
    const std::optional<i64> step = even_step(view);
    // A reversed tensor beside the lists can turn the whole problem backwards.
    if (!step || all.strides[0] < 0) {
      return false;
    }
    own.payload[0] = Internal::address(view);
    own.strides[0] = *step * size_of(own.dtype);
    own.has_memory = view.data() != nullptr;
  }
  find_ranges(row);
  return true;
}

Operand OperandSets::in_set(const Operand& operand, int set) const {
  if (is_list(operand)) {
    return Internal::with_view(operand, Internal::sets(operand)[set]);
  }
  const View& view = operand.view();
  const bool is_index = role_of(operand) == Role::index;
  if (role_of(operand) != Role::tensor && !is_index) {
    return operand;
  }
  if (view.size() != elements()) {
    return is_index ? operand : Internal::with_view(operand, view.reshape({}));
  }
  const View slice = view.reshape({-1}).slice(0, firsts_[set], firsts_[set + 1]);
  if (is_index) {
    return Internal::index_operand(
        slice.reshape(shape_of(set)),
        static_cast<i64>(payload_of(operand)[0]) + (firsts_[set] * slice.strides()[0]));
  }
  return Internal::with_view(operand, slice.reshape(shape_of(set)));
}

void OperandSets::bind(int set, Outputs& outputs, Inputs& inputs) const {
  for (const Operand& output : outputs_) {
    outputs.push_back(in_set(output, set));
  }
  for (const Operand& input : inputs_) {
    inputs.push_back(in_set(input, set));
  }
}

void OperandSets::continue_from_whole(int set, const Problem& whole, Problem& own) const {
  for (int i = 0; i < own.values(); ++i) {
    ProblemOperand& operand = own.operands[i];
    if (operand.use == Use::scalar || operand.use == Use::argument) {
      operand = whole.operands[i];
    } else if (operand.position < 0) {
      operand.payload[0] += firsts_[set];
    }
  }
}

}  // namespace weft::detail
