#include "core/selectors.hpp"

#include <algorithm>
#include <bit>

#include "core/broadcast.hpp"
#include "core/internal.hpp"
#include "core/support/errors.hpp"
#include "weft/device/operands/selection.hpp"

namespace weft::detail {
namespace {

u32 flags_of(const Selector& selector) {
  if (selector.kind == Selector::Kind::position) {
    return 0;
  }
  constexpr std::array tests = {keeps_in_range, keeps_nonzero, keeps_above_next};
  return integer_flags(selector.view.dtype()) | tests.at(static_cast<int>(selector.kind));
}

class SelectorAdder {
 public:
  SelectorAdder(const Call& call, std::span<const int> given_axes, Problem& problem)
      : call_(call), given_axes_(given_axes), problem_(problem) {}

  void add_those_of(ProblemOperand& owner) {
    const bool is_output = owner.use == Use::output;
    const std::span<const Selector> all = Internal::selectors(
        is_output ? call_.outputs[owner.position] : call_.inputs[owner.position]);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i].kind == Selector::Kind::position) {
        continue;
      }
      const int number = find_or_add(all.subspan(i, all[i].kind == Selector::Kind::count ? 2 : 1));
      for (int output = 0; output < problem_.outputs; ++output) {
        if (!is_output || output == owner.position) {
          problem_.operands[output].selection |= guarded_by(number);
        }
      }
      if (all[i].kind == Selector::Kind::index) {
        owner.selection |= moved_by(number);
        owner.payload[1] = all[i].extent > 1 ? all[i].stride * size_of(owner.dtype) : 0;
        owner.has_memory = owner.has_memory && all[i].extent != 0;
      }
    }
  }

 private:
  ProblemOperand described(const Selector& selector) const {
    ProblemOperand operand{};
    operand.payload = {Internal::address(selector.view), static_cast<u64>(selector.extent)};
    operand.dtype = selector.view.dtype();
    operand.use = Use::selector;
    operand.has_memory = selector.view.data() != nullptr;
    operand.selection = flags_of(selector);
    for (int axis = 0; axis < problem_.rank && problem_.count != 0; ++axis) {
      if (given_axes_[axis] >= 0) {
        operand.strides[axis] =
            broadcast_stride(selector.view, problem_.shape.size(), given_axes_[axis]) *
            size_of(operand.dtype);
      }
    }
    return operand;
  }

  /// Returns the number of a selector, adding it if it is new. A shared selector is read once.
  int find_or_add(std::span<const Selector> group) {
    InlineVector<ProblemOperand, 2> wanted;
    for (const Selector& selector : group) {
      wanted.push_back(described(selector));
    }
    const std::span<const ProblemOperand> known = problem_.selector_operands();
    const auto number =
        static_cast<int>(std::search(known.begin(), known.end(), wanted.begin(), wanted.end(),
                                     [](const ProblemOperand& a, const ProblemOperand& b) {
                                       return a.payload == b.payload &&
                                              a.selection == b.selection && a.strides == b.strides;
                                     }) -
                         known.begin());
    if (number == problem_.selectors) {
      if (number + wanted.size() > max_selectors) {
        refuse(call_.name, "its indices and masks are past the limit of {}, where a count takes 2",
               max_selectors);
      }
      for (const ProblemOperand& operand : wanted) {
        problem_.operands.push_back(operand).position = problem_.selectors++;
      }
    }
    return number;
  }

  const Call& call_;
  std::span<const int> given_axes_;
  Problem& problem_;
};

}  // namespace

u32 integer_flags(DType dtype) {
  return static_cast<u32>(size_of(dtype)) | (is_signed(dtype) ? u32{is_signed_selector} : 0U);
}

bool any_is_accumulated(const Outputs& outputs) {
  return std::ranges::any_of(outputs, Internal::is_accumulated);
}

const Selector* index_of(const Operand& operand) {
  const std::span<const Selector> all = Internal::selectors(operand);
  return !all.empty() && all[0].kind == Selector::Kind::index ? all.data() : nullptr;
}

View reachable_view(const Operand& operand) {
  const View& view = operand.view();
  const Selector* index = index_of(operand);
  if (index == nullptr) {
    return view;
  }
  Dims shape = {view.size() == 0 ? 0 : index->extent};
  Dims strides = {index->stride};
  for (int axis = 0; axis < view.rank(); ++axis) {
    if ((index->axes >> axis & 1) == 0 && view.shape()[axis] != 1) {
      shape.push_back(view.shape()[axis]);
      strides.push_back(view.strides()[axis]);
    }
  }
  return Internal::with_layout(view, shape, strides, 0);
}

bool any_has_selectors(const Call& call) {
  const auto has_some = [](const Operand& given) { return !Internal::selectors(given).empty(); };
  return std::ranges::any_of(call.outputs, has_some) || std::ranges::any_of(call.inputs, has_some);
}

void add_selectors(const Call& call, std::span<const int> given_axes, Problem& problem) {
  SelectorAdder adder(call, given_axes, problem);
  for (int i = 0; i < problem.values(); ++i) {
    if (problem.operands[i].is_tensor()) {
      adder.add_those_of(problem.operands[i]);
    }
  }
}

const ProblemOperand* mover_of(const Problem& problem, const ProblemOperand& operand) {
  const u32 movers = operand.is_tensor() ? operand.selection >> max_selectors : 0;
  return movers == 0 ? nullptr : &problem.selector_operands()[std::countr_zero(movers)];
}

bool varies_along(const Problem& problem, const ProblemOperand& operand, int axis) {
  if (operand.strides[axis] != 0) {
    return true;
  }
  const ProblemOperand* mover = mover_of(problem, operand);
  return mover != nullptr && mover->strides[axis] != 0;
}

bool selects_within_rows(const Problem& problem) {
  // An index that is broadcast along a row sends all of it to one element.
  return problem.selectors != 0 &&
         std::ranges::any_of(problem.operands, [](const ProblemOperand& operand) {
           return operand.use == (operand.strides[0] == 0 ? Use::output : Use::selector);
         });
}

bool is_masked(const Problem& problem) {
  return std::ranges::any_of(problem.selector_operands(), [](const ProblemOperand& selector) {
    return (selector.selection & keeps_in_range) == 0;
  });
}

}  // namespace weft::detail
