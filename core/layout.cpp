#include "core/layout.hpp"

#include <algorithm>
#include <bit>

#include "core/broadcast.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

int checked_axis(std::string_view call, std::int64_t axis, const Dims& shape) {
  if (axis < -shape.size() || axis >= shape.size()) {
    refuse(call, "axis {} is out of range for the shape {}", axis, to_text(shape));
  }
  return static_cast<int>(axis < 0 ? axis + shape.size() : axis);
}

Dims without(const Dims& dims, int axis) {
  Dims rest;
  for (int i = 0; i < dims.size(); ++i) {
    if (i != axis) {
      rest.push_back(dims[i]);
    }
  }
  return rest;
}

Dims resolve_wildcard(const Dims& wanted, const Dims& current, std::int64_t size) {
  Dims shape = wanted;
  const auto* wildcard = std::find(wanted.begin(), wanted.end(), -1);
  if (wildcard != wanted.end()) {
    if (std::count(wanted.begin(), wanted.end(), -1) > 1) {
      refuse("reshape", "the shape {} has more than one -1", to_text(wanted));
    }
    const auto axis = static_cast<int>(wildcard - wanted.begin());
    const std::int64_t known = element_count("reshape", without(wanted, axis));
    if (known == 0) {
      refuse("reshape", "the -1 in the empty shape {} could be any extent", to_text(wanted));
    }
    shape[axis] = size / known;
  }
  if (element_count("reshape", shape) != size) {
    refuse("reshape", "the shape {} cannot become {}", to_text(current), to_text(wanted));
  }
  return shape;
}

}  // namespace

std::int64_t checked_product(std::string_view call, std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    refuse(call, "a stride or size overflows 64 bits: {} times {}", a, b);
  }
  return product;
}

std::int64_t element_count(std::string_view call, const Dims& shape) {
  // Zeros are left out of the check, so that an empty shape's other extents cannot overflow either.
  std::int64_t nonzero_product = 1;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) {
      refuse(call, "the shape {} has a negative extent", to_text(shape));
    }
    empty = empty || extent == 0;
    if (extent != 0 && __builtin_mul_overflow(nonzero_product, extent, &nonzero_product)) {
      refuse(call, "the size of the shape {} overflows 64 bits", to_text(shape));
    }
  }
  return empty ? 0 : nonzero_product;
}

Dims BufferLayout::dense_strides(const Dims& shape) {
  element_count("View", shape);
  Dims strides = shape;
  std::int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

i64 BufferLayout::size() const {
  return element_count("View", shape_);
}

BufferLayout BufferLayout::moved(const Dims& shape, const Dims& strides, i64 distance) const {
  return {shape, strides, element_count("View", shape) == 0 ? offset_ : offset_ + distance};
}

bool BufferLayout::operator==(const BufferLayout& other) const {
  bool is_same = shape_ == other.shape_ && offset_ == other.offset_;
  for (int axis = 0; is_same && axis < rank(); ++axis) {
    is_same = shape_[axis] == 1 || strides_[axis] == other.strides_[axis];
  }
  return is_same;
}

BufferLayout BufferLayout::slice(int axis, std::optional<std::int64_t> start,
                                 std::optional<std::int64_t> stop, std::int64_t step) const {
  axis = checked_axis("slice", axis, shape_);
  if (step == 0) {
    refuse("slice", "the step is 0");
  }
  const std::int64_t extent = shape_[axis];
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = extent + lowest;
  const auto position = [&](std::int64_t bound) {
    return std::clamp(bound < 0 ? bound + extent : bound, lowest, highest);
  };
  const std::int64_t first = start ? position(*start) : (step > 0 ? lowest : highest);
  const std::int64_t end = stop ? position(*stop) : (step > 0 ? highest : lowest);
  const bool empty = step > 0 ? end <= first : end >= first;

  Dims shape = shape_;
  Dims strides = strides_;
  shape[axis] = empty ? 0 : ((end - first - (step > 0 ? 1 : -1)) / step) + 1;
  if (shape[axis] > 1) {
    strides[axis] = checked_product("slice", strides[axis], step);
  }
  return moved(shape, strides, empty ? 0 : checked_product("slice", first, strides_[axis]));
}

BufferLayout BufferLayout::select(int axis, std::int64_t index) const {
  axis = checked_axis("select", axis, shape_);
  if (index < -shape_[axis] || index >= shape_[axis]) {
    refuse("select", "index {} is out of range for axis {} of the shape {}", index, axis,
           to_text(shape_));
  }
  const std::int64_t position = index < 0 ? index + shape_[axis] : index;
  return moved(without(shape_, axis), without(strides_, axis),
               checked_product("select", position, strides_[axis]));
}

BufferLayout BufferLayout::permute(const Dims& axes) const {
  Dims shape;
  Dims strides;
  unsigned seen = 0;
  for (const std::int64_t given : axes) {
    const int axis = checked_axis("permute", given, shape_);
    seen |= 1U << axis;
    shape.push_back(shape_[axis]);
    strides.push_back(strides_[axis]);
  }
  if (axes.size() != rank() || std::popcount(seen) != rank()) {
    refuse("permute", "{} does not name each axis of the shape {} once", to_text(axes),
           to_text(shape_));
  }
  return moved(shape, strides, 0);
}

BufferLayout BufferLayout::flip(int axis) const {
  return slice(checked_axis("flip", axis, shape_), std::nullopt, std::nullopt, -1);
}

BufferLayout BufferLayout::reshape(const Dims& shape) const {
  const Dims resolved = resolve_wildcard(shape, shape_, size());
  Dims strides = dense_strides(resolved);
  if (size() == 0) {
    return moved(resolved, strides, 0);
  }
  // From the inside out, each new axis is cut from a run of old axes that step as one.
  int next_old = rank() - 1;
  std::int64_t run_extent = 1;
  std::int64_t run_stride = 1;
  for (int axis = resolved.size() - 1; axis >= 0; --axis) {
    for (; run_extent % resolved[axis] != 0; --next_old) {
      if (run_extent == 1) {
        run_stride = strides_[next_old];
      } else if (shape_[next_old] != 1 &&
                 strides_[next_old] != checked_product("reshape", run_stride, run_extent)) {
        refuse("reshape", "a view of shape {} and strides {} cannot become {} without a copy",
               to_text(shape_), to_text(strides_), to_text(shape));
      }
      run_extent *= shape_[next_old];
    }
    strides[axis] = run_stride;
    run_extent /= resolved[axis];
    run_stride = run_extent == 1 ? 1 : checked_product("reshape", run_stride, resolved[axis]);
  }
  return moved(resolved, strides, 0);
}

BufferLayout BufferLayout::broadcast_to(const Dims& shape) const {
  if (!broadcasts_to(shape_, shape)) {
    refuse("broadcast_to", "the shape {} does not broadcast to {}", to_text(shape_),
           to_text(shape));
  }
  Dims strides;
  for (int axis = 0; axis < shape.size(); ++axis) {
    strides.push_back(broadcast_stride(*this, shape.size(), axis));
  }
  return moved(shape, strides, 0);
}

}  // namespace weft::detail
