#include "tests/interpreter/random_graph.hpp"

#include <numeric>

#include "core/broadcast.hpp"
#include "core/layout.hpp"

namespace test::interpreter {

using weft::Dims;
using weft::Value;
using weft::detail::BufferLayout;

namespace {

constexpr std::int64_t most_elements = 1500;

struct Tensor {
  Value value;
  Dims shape;
  /// Its elements are whole numbers, so that the order of a sum cannot change a comparison.
  bool is_exact = true;
};

class GraphMaker {
 public:
  GraphMaker(Random& random, std::vector<Tensor> inputs)
      : random_(random), made_(std::move(inputs)) {}

  std::vector<Value> results() {
    for (int steps = 2 + below(random_, 8); steps > 0; --steps) {
      const Tensor x = earlier();
      const Tensor next =
          x.shape.empty() ? combined(x, earlier()) : step_from(x, below(random_, x.shape.size()));
      if (BufferLayout(next.shape).size() <= most_elements && next.shape.size() <= 5) {
        made_.push_back(next);
      }
    }
    std::vector<Value> results = {made_.back().value};
    for (int more = below(random_, 3); more > 0; --more) {
      results.push_back(below(random_, 2) == 0 ? earlier().value : reduced(earlier(), false).value);
    }
    return results;
  }

 private:
  Tensor earlier() {
    return below(random_, 3) != 0 ? made_.back() : made_[below(random_, std::ssize(made_))];
  }

  Tensor step_from(const Tensor& x, int axis) {
    switch (below(random_, 12)) {
      case 0:
        return {cast(x.value, pick(random_, {weft::DType::f32, weft::DType::bf16})), x.shape,
                x.is_exact};
      case 1:
        return combined(x, earlier());
      case 2:
        return combined(x, reduced(x, true));
      case 3:
        return reduced(x, below(random_, 2) == 0);
      case 4:
        return sliced(x, axis, below(random_, x.shape[axis]), pick(random_, {1, 2, -1, -3}),
                      x.shape[axis]);
      case 5:
        return neighbours(x, axis);
      case 6:
        return regrouped(x, axis);
      case 7:
        return transposed(x, axis);
      case 8:
        return joined(x, below(random_, 2) == 0 ? combined(x, x) : sliced(x, axis, 0, 2, 3), axis);
      case 9:
        return gathered(x, axis);
      case 10:
        return {roll(x.value, pick(random_, {1, -1, 5}), axis) + index_along(x.value, axis),
                x.shape, x.is_exact};
      default:
        return padded(x, axis);
    }
  }

  Tensor combined(const Tensor& x, const Tensor& given) {
    const Tensor& y = weft::detail::broadcast_shapes(x.shape, given.shape) ? given : x;
    const Value& a = x.value;
    const Value& b = y.value;
    const bool is_exact = x.is_exact && y.is_exact;
    return {pick(random_, {a + b, (2 * a) - b, maximum(a, -b),
                           is_exact ? where(a < b, a, b + 1) : abs(a) + b}),
            weft::detail::broadcast_shapes(x.shape, y.shape).value_or(x.shape), is_exact};
  }

  Tensor reduced(const Tensor& x, bool keeps_axes) {
    const int all = (1 << x.shape.size()) - 1;
    const int mask =
        pick(random_, {all, all >> 1, all - (all >> 1), all - (all >> 1), below(random_, all + 1)});
    weft::Axes axes;
    for (int axis = 0; axis < x.shape.size(); ++axis) {
      if ((mask >> axis & 1) != 0) {
        axes.named.push_back(axis);
      }
    }
    const weft::KeepDims keep = keeps_axes ? weft::keep_dims : weft::KeepDims{};
    const Dims shape = keeps_axes ? weft::detail::with_ones(x.shape, mask)
                                  : weft::detail::without_axes(x.shape, mask);
    const Value position =
        x.is_exact ? cast(argmax(x.value, axes, keep), weft::DType::f32) : max(x.value, axes, keep);
    return pick(
        random_,
        {Tensor{sum(x.value, axes, keep), shape, x.is_exact},
         Tensor{max(x.value, axes, keep), shape, x.is_exact}, Tensor{position, shape, x.is_exact},
         Tensor{mean(x.value, axes, keep), shape, false},
         Tensor{norm(x.value, axes, keep), shape, false},
         Tensor{var(x.value, axes, 0, keep) + mean(x.value, axes, keep), shape, false}});
  }

  static Tensor sliced(const Tensor& x, int axis, std::int64_t start, int step, std::int64_t most) {
    Dims shape = x.shape;
    shape[axis] =
        std::min(most, ((step > 0 ? shape[axis] - 1 - start : start) / std::abs(step)) + 1);
    return {slice(slice(x.value, axis, start, std::nullopt, step), axis, 0, shape[axis]), shape,
            x.is_exact};
  }

  Tensor neighbours(const Tensor& x, int axis) {
    const std::int64_t extent = x.shape[axis];
    const int step = pick(random_, {1, 1, 2});
    const std::int64_t distance =
        std::min(pick<std::int64_t>(random_, {1, 2, extent / 2}), extent - 1);
    const Tensor later = sliced(x, axis, distance, step, extent);
    return combined(sliced(x, axis, 0, step, later.shape[axis]), later);
  }

  /// Merges an axis with the next, or splits a factor off it.
  Tensor regrouped(const Tensor& x, int axis) {
    std::vector<std::int64_t> shape(x.shape.begin(), x.shape.end());
    if (axis + 1 < x.shape.size() && below(random_, 2) == 0) {
      shape[axis] *= shape[axis + 1];
      shape.erase(shape.begin() + axis + 1);
    } else {
      const std::int64_t factor = std::gcd(shape[axis], pick(random_, {2, 3, 4, 16}));
      shape[axis] /= factor;
      shape.insert(shape.begin() + axis + 1, factor);
    }
    return {reshape(x.value, std::vector<Value>(shape.begin(), shape.end())), shape, x.is_exact};
  }

  static Tensor transposed(const Tensor& x, int axis) {
    std::vector<std::int64_t> order(x.shape.size());
    Dims shape = x.shape;
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[axis], order.back());
    std::swap(shape[axis], shape[shape.size() - 1]);
    return {permute(x.value, order), shape, x.is_exact};
  }

  static Tensor joined(const Tensor& x, const Tensor& y, int axis) {
    Dims shape = x.shape;
    shape[axis] += y.shape[axis];
    return {weft::concatenate({x.value, y.value}, axis), shape, x.is_exact && y.is_exact};
  }

  /// The indices are elements of the value itself, so some are out of range.
  Tensor gathered(const Tensor& x, int axis) {
    const Tensor some = sliced(x, axis, 0, 1, pick(random_, {1, 3, 100}));
    const Value indices =
        x.is_exact ? cast(some.value, weft::DType::i32) : (3 * index_along(some.value, axis)) - 1;
    return {gather(x.value, axis, indices, 7), some.shape, x.is_exact};
  }

  Tensor padded(const Tensor& x, int axis) {
    using enum weft::PadMode;
    std::vector<weft::PadWidths> widths(x.shape.size(), {0, 0});
    const int before = below(random_, 4);
    const int after = below(random_, 3);
    widths[axis] = {before, after};
    Dims shape = x.shape;
    shape[axis] += before + after;
    return {pad(x.value, widths, pick(random_, {constant, edge, wrap, reflect}), 3), shape,
            x.is_exact};
  }

  Random& random_;
  std::vector<Tensor> made_;
};

}  // namespace

std::vector<Value> random_results(Random& random, std::span<const Value> inputs,
                                  const std::vector<Dims>& shapes) {
  std::vector<Tensor> tensors;
  for (std::size_t i = inputs.size(); i-- > 0;) {
    tensors.push_back({inputs[i], shapes[i]});
  }
  return GraphMaker(random, std::move(tensors)).results();
}

}  // namespace test::interpreter
