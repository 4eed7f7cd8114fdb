#include "core/lists/set_spans.hpp"

#include <algorithm>

#include "core/internal.hpp"
#include "core/operand_checks.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

/// Returns a list's view in `set` or, for set -1, a tensor's own view. Otherwise it returns null.
const View* view_in(const Operand& operand, int set) {
  if (role_of(operand) != (set < 0 ? Role::tensor : Role::list)) {
    return nullptr;
  }
  return set < 0 ? &operand.view() : &Internal::sets(operand)[set];
}

}  // namespace

bool repeats_one_element(const View& view) {
  return std::ranges::equal(view.shape(), view.strides(),
                            [](i64 extent, i64 stride) { return extent == 1 || stride == 0; });
}

SetSpans::SetSpans(const Call& call, int sets) {
  for (int i = 0; i < call.inputs.size(); ++i) {
    overwrites_.push_back(-1);
  }
  OverlapTest test(call.name);
  for (int set = -1; set < sets; ++set) {
    add_set(call, set, test);
    if (set == 0) {
      spans_.reserve(spans_.size() * sets);
    }
  }
  for (const Operand& output : call.outputs) {
    for (const Selector& flag : Internal::selectors(output)) {
      add(call, flag.view, {Use::selector, -1}, test);
    }
  }
  std::ranges::sort(spans_, {}, &ViewSpan::begin);
  for_each_near_pair(spans_, [&](const ViewSpan& output, const ViewSpan& other) {
    test.check_apart(ViewFootprint(call, *output.view, output.name).footprint(),
                     ViewFootprint(call, *other.view, other.name).footprint());
  });
}

void SetSpans::add_set(const Call& call, int set, OverlapTest& test) {
  for (int i = 0; i < call.outputs.size(); ++i) {
    if (const View* view = view_in(call.outputs[i], set)) {
      add(call, *view, {Use::output, i, set}, test);
    }
  }
  for (int i = 0; i < call.inputs.size(); ++i) {
    const View* view = view_in(call.inputs[i], set);
    if (view != nullptr && !is_overwritten(call, *view, {Use::input, i, set})) {
      add(call, *view, {Use::input, i, set}, test);
    }
  }
}

void SetSpans::add(const Call& call, const View& view, ViewName name, OverlapTest& test) {
  const ViewFootprint checked(call, view, name);
  const ProblemOperand& operand = checked.operand();
  if (name.use == Use::output) {
    test.check_itself(checked.footprint());
  }
  if (operand.has_memory) {
    spans_.push_back({operand.address() + operand.range.lowest,
                      operand.address() + operand.range.highest + size_of(operand.dtype), &view,
                      name});
  }
}

bool SetSpans::is_overwritten(const Call& call, const View& input, ViewName name) {
  for (int i = 0; i < call.outputs.size() && input.data() != nullptr && input.size() != 0; ++i) {
    const View* output = view_in(call.outputs[i], name.set);
    if (output == nullptr || output->data() != input.data()) {
      continue;
    }
    // A reduction's output may be an input that is broadcast along the list.
    const bool are_one_element = output->size() == 1 && repeats_one_element(input) &&
                                 size_of(output->dtype()) == size_of(input.dtype());
    if (!are_one_element && !has_same_elements(*output, input)) {
      continue;
    }
    const int earlier = std::exchange(overwrites_[name.position], i);
    if (earlier >= 0 && earlier != i) {
      refuse(call.name, "input {} is output {} in set {}, but output {} in an earlier one",
             name.position, i, name.set, earlier);
    }
    return true;
  }
  return false;
}

}  // namespace weft::detail
