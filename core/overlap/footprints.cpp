#include "core/overlap/footprints.hpp"

#include <cstdlib>

#include "core/internal.hpp"
#include "core/operand_checks.hpp"
#include "core/packing.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {

ViewFootprint::ViewFootprint(const Call& call, const View& view, ViewName name) {
  if (view.is_packed()) {
    *this = {call,
             bytes_of_packed(call.name, operand_label(name.use, name.position, name.set), view),
             name};
    return;
  }
  operand_.payload[0] = Internal::address(view);
  operand_.dtype = view.dtype();
  operand_.use = name.use;
  operand_.position = name.position;
  operand_.set = name.set;
  operand_.has_memory = view.data() != nullptr && view.size() != 0;
  check_tensor(call, operand_, view, view.size() != 0);
  for (int axis = view.rank() - 1; axis >= 0 && view.size() != 0; --axis) {
    if (view.shape()[axis] == 1) {
      continue;
    }
    const i64 stride = view.strides()[axis] * size_of(view.dtype());
    std::size_t place = rank_++;
    for (; place > 0 && std::abs(stride) < std::abs(operand_.strides[place - 1]); --place) {
      operand_.strides[place] = operand_.strides[place - 1];
      extents_[place] = extents_[place - 1];
    }
    operand_.strides[place] = stride;
    extents_[place] = view.shape()[axis];
    (stride < 0 ? operand_.range.lowest : operand_.range.highest) += stride * (extents_[place] - 1);
  }
}

bool has_same_elements(const View& a, const View& b) {
  bool is_same = Internal::address(a) == Internal::address(b) &&
                 size_of(a.dtype()) == size_of(b.dtype()) && a.is_packed() == b.is_packed() &&
                 a.shape() == b.shape();
  for (int axis = 0; is_same && axis < a.rank(); ++axis) {
    is_same = a.shape()[axis] == 1 || a.strides()[axis] == b.strides()[axis];
  }
  return is_same;
}

Footprints::Footprints(const Call& call) : call_(call) {
  check_operand_count(call);
  for (int i = 0; i < call.outputs.size(); ++i) {
    add(call.outputs[i], {Use::output, i});
  }
  for (int i = 0; i < call.inputs.size(); ++i) {
    add(call.inputs[i], {Use::input, i});
  }
}

void Footprints::add(const Operand& given, ViewName name) {
  check_role(call_.name, given, name.use == Use::output, name.position);
  if (role_of(given) != Role::tensor) {
    return;
  }
  if (given.view().is_packed()) {
    bytes_of_packed(call_.name, operand_label(name.use, name.position, name.set), given);
  }
  if (index_of(given) == nullptr) {
    tensors_.push_back(call_, given.view(), name);
  } else {
    tensors_.push_back(call_, reachable_view(given), name);
  }
}

template <class Visitor>
void Footprints::for_each_selector(Visitor visit) const {
  for (const ViewFootprint& tensor : tensors_) {
    const ProblemOperand& owner = tensor.operand();
    for (const Selector& selector : Internal::selectors(call_.given(owner))) {
      if (selector.kind != Selector::Kind::position) {
        visit(ViewFootprint(call_, selector.view, {Use::selector, -1}));
      }
    }
  }
}

Overwrites Footprints::check_overlap() const {
  Overwrites overwrites;
  for (int i = 0; i < call_.inputs.size(); ++i) {
    overwrites.push_back(-1);
  }
  OverlapTest test(call_.name);
  const auto check_apart = [&](const ViewFootprint& output, const ViewFootprint& other) {
    if (output.operand().use == Use::output && output.operand().has_memory &&
        other.operand().has_memory) {
      test.check_apart(output.footprint(), other.footprint());
    }
  };
  for (const ViewFootprint* output = tensors_.begin();
       output != tensors_.end() && output->operand().use == Use::output; ++output) {
    test.check_itself(output->footprint());
    const Operand& written = call_.given(output->operand());
    for (const ViewFootprint* other = output + 1; other != tensors_.end(); ++other) {
      const Operand& read = call_.given(other->operand());
      const bool is_in_place = other->operand().use == Use::input && other->operand().has_memory &&
                               has_same_elements(written.view(), read.view());
      if (!is_in_place) {
        check_apart(*output, *other);
      } else if (Internal::is_accumulated(written)) {
        refuse(call_.name, "{} overlaps {}, and an accumulated output cannot be in place",
               output->operand().label(), other->operand().label());
      } else if (index_of(written) == nullptr && index_of(read) == nullptr) {
        overwrites[other->operand().position] = output->operand().position;
      } else {
        refuse(call_.name, "{} overlaps {}, and an indexed operand cannot be in place",
               output->operand().label(), other->operand().label());
      }
    }
  }
  for_each_selector([&](const ViewFootprint& selector) {
    for (const ViewFootprint& output : tensors_) {
      check_apart(output, selector);
    }
  });
  return overwrites;
}

}  // namespace weft::detail
