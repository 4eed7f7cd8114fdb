#pragma once

#include <cstdint>
#include <optional>

#include "weft/view.hpp"

namespace weft::detail {

inline bool broadcasts_to(const Dims& from, const Dims& to) {
  const int added = to.size() - from.size();
  for (int axis = 0; added >= 0 && axis < from.size(); ++axis) {
    if (from[axis] != 1 && from[axis] != to[added + axis]) {
      return false;
    }
  }
  return added >= 0;
}

/// Returns the shape that both broadcast to, or nothing if there is none.
inline std::optional<Dims> broadcast_shapes(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims shape = a.size() < b.size() ? b : a;
  for (int axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& extent = shape[shape.size() - shorter.size() + axis];
    extent = extent == 1 ? shorter[axis] : extent;
  }
  return broadcasts_to(shorter, shape) ? std::optional(shape) : std::nullopt;
}

/// Returns the stride of `view` along `axis`, once it is broadcast to a shape of `rank` axes.
inline std::int64_t broadcast_stride(const auto& view, int rank, int axis) {
  const int own_axis = axis - (rank - view.rank());
  return own_axis < 0 || view.shape()[own_axis] == 1 ? 0 : view.strides()[own_axis];
}

/// Returns `shape` with an extent of 1 on each axis that has a bit in `mask`.
inline Dims with_ones(Dims shape, i64 mask) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = (mask >> axis & 1) != 0 ? 1 : shape[axis];
  }
  return shape;
}

inline Dims without_axes(const Dims& shape, i64 mask) {
  Dims result;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if ((mask >> axis & 1) == 0) {
      result.push_back(shape[axis]);
    }
  }
  return result;
}

}  // namespace weft::detail
