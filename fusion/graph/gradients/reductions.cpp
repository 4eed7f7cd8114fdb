// The gradients of reductions, over axes and over segments.
#include "fusion/graph/gradients/reverse.hpp"

namespace weft::detail::fusion {
namespace {

/// Returns the offsets of segments as i64 positions from 0 to `count`.
Value clamped_offsets(const Value& offsets, const Value& count) {
  const Value wide = offsets.dtype() == DType::u64 ? minimum(offsets, count) : offsets;
  return clamp(converted(wide, DType::i64), 0, count);
}

/// The groups of elements that a reduction gives one result for.
class Groups {
 public:
  explicit Groups(const Step& step) : x_(step.operand(0)), count_(1), position_(0) {
    if (step.node.op.is<Along>()) {
      find_segments(step.node.op.as<Along>().axis, step.operand(1));
      return;
    }
    axes_ = axes_in_mask(step.node.op.as<Reduce>().axes);
    for (int i = 0; i < axes_.named.size(); ++i) {
      const auto axis = static_cast<int>(axes_.named[i]);
      count_ = i == 0 ? extent(x_, axis) : count_ * extent(x_, axis);
      position_ =
          i == 0 ? index_along(x_, axis) : position_ * extent(x_, axis) + index_along(x_, axis);
    }
  }

  /// An element that is in no group is 1 here, as is all that `spread` gives it. Its gradient is
  /// dropped, but an infinity on the way there would make a NaN of a second derivative.
  Value elements() const { return ranges_ ? where(is_member_, x_, 1) : x_; }
  /// Returns the number of elements in each group.
  const Value& count() const { return count_; }
  /// Returns each element's position, as an argmax counts it.
  const Value& position() const { return position_; }

  /// Reduces the groups of a value that has the elements' shape.
  template <class Reduce>
  Value reduce(const Value& x, Reduce function) const {
    return ranges_ ? function(x, *ranges_) : function(x, axes_, keep_dims);
  }
  /// Gives each element its group's item. The result broadcasts to the elements' shape.
  Value spread(const Value& each) const {
    return ranges_ ? gather(each, ranges_->axis, owner_, 1) : each;
  }
  /// Gives a gradient the elements' shape, with 0 for any that is in no group.
  Value finish(const Value& gradient) const {
    return spread_like(ranges_ ? where(is_member_, gradient, 0) : gradient, x_);
  }

 private:
  void find_segments(int axis, const Value& offsets) {
    const auto along = [&](const Value& line) {
      Values shape(x_.rank(), 1);
      shape[axis] = extent(line, 0);
      return reshape(line, shape);
    };
    const Value bounds = clamped_offsets(offsets, extent(x_, axis));
    ranges_ = segments(axis, offsets);
    count_ = along(slice(bounds, 0, 1, {}) - slice(bounds, 0, {}, -1));
    position_ = index_along(x_, axis);
    // Sorting the offsets tells how many of them are at or before each position.
    owner_ = along(slice(group_by(bounds, extent(x_, axis)).second, 0, 1, {}) - 1);
    is_member_ = owner_ >= 0 && owner_ < extent(count_, axis);
  }

  Value x_;
  Axes axes_;
  std::optional<ValueSegments> ranges_;
  Value count_;
  Value position_;
  /// For segments, the number of each position's own.
  Value owner_ = 0;
  Value is_member_ = true;
};

#define WEFT_REDUCED(name, x) \
  groups.reduce(x, [](const auto&... arguments) { return weft::name(arguments...); })

/// Whether a node only moves or converts an input's elements, so that any kernel has the same bits.
bool is_read_as_it_is(const Trace& trace, int id) {
  while (trace.node(id).op.is_view() || trace.node(id).op.is_cast()) {
    id = trace.node(id).operands[0];
  }
  return trace.node(id).op.is<Input>();
}

/// Equal elements share the gradient evenly.
Value pull_through_extreme(const Step& step, const Groups& groups, bool is_max) {
  const Value x = step.operand(0);
  Value is_chosen = x == groups.spread(step.result) || isnan(x);
  // Two kernels may round a computed element differently, and it would then not equal itself.
  if (!is_read_as_it_is(step.trace, step.node.operands[0])) {
    const Value first = is_max ? WEFT_REDUCED(argmax, x) : WEFT_REDUCED(argmin, x);
    is_chosen = is_chosen || groups.position() == groups.spread(first);
  }
  const Value ties = WEFT_REDUCED(sum, converted(is_chosen, x.dtype()));
  return where(is_chosen, groups.spread(step.gradient / ties), 0);
}

/// Each element gets the product of the others, whose zeros are counted apart.
Value pull_through_product(const Step& step, const Groups& groups) {
  const Value x = groups.elements();
  const Value is_zero = x == 0;
  const Value factor = where(is_zero, 1, x);
  const Value rest = groups.spread(step.gradient * WEFT_REDUCED(prod, factor)) / factor;
  const Value own_zeros = converted(is_zero, x.dtype());
  const Value other_zeros = groups.spread(WEFT_REDUCED(sum, own_zeros)) - own_zeros;
  // This is 0, but a second derivative needs to know which element that 0 is.
  const Value zero = where(is_zero, x, 0);
  const Value other_zero = groups.spread(WEFT_REDUCED(sum, zero)) - zero;
  return where(other_zeros == 0, rest, where(other_zeros == 1, rest * other_zero, 0));
}

Value pull_through_groups(const Step& step, const Groups& groups, const Reduce& op) {
  const std::string_view reducer = op.reducer->name;
  const Value& g = step.gradient;
  const Value x = groups.elements();
  if (reducer == "sum") {
    return groups.spread(g);
  }
  if (reducer == "mean") {
    return groups.spread(g / groups.count());
  }
  if (reducer == "product") {
    return pull_through_product(step, groups);
  }
  if (reducer == "norm") {
    return x / groups.spread(where(step.result == 0, 1, step.result)) * groups.spread(g);
  }
  if (reducer == "logsumexp") {
    return groups.spread(g) * exp(x - groups.spread(step.result));
  }
  if (op.correction) {
    const Value count = converted(groups.count(), x.dtype());
    const Value divisor = maximum(count - bit_cast<double>(*op.correction), 0);
    return groups.spread(2 * g / divisor) *
           (x - groups.spread(WEFT_REDUCED(mean, step.operand(0))));
  }
  return pull_through_extreme(step, groups, reducer == "max");
}

#undef WEFT_REDUCED

}  // namespace

Value pull_through_reduction(const Step& step) {
  const Op& op = step.node.op;
  const Groups groups(step);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): segments always have one.
  const Reduce& reduction = op.is<Reduce>() ? op.as<Reduce>() : *op.as<Along>().reduction;
  return groups.finish(pull_through_groups(step, groups, reduction));
}

}  // namespace weft::detail::fusion
