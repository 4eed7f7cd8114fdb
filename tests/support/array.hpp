// A dense array of long doubles with NumPy's operations, which shares no code with weft's fusions.
#pragma once

#include <functional>
#include <vector>

#include "tests/support/reference.hpp"

namespace test {

using Shape = std::vector<std::int64_t>;

/// Calls `visit` with each position of `shape`, in row-major order.
void for_each_position(const Shape& shape, const std::function<void(const Shape&)>& visit);
/// The row-major index. The position may have more axes, and any value on one of extent 1.
std::int64_t index_at(const Shape& shape, const Shape& position);

struct Array {
  Shape shape;
  std::vector<Real> values;

  /// `element` is given each position in row-major order.
  static Array generate(const Shape& shape, const std::function<Real(const Shape&)>& element);

  int rank() const { return static_cast<int>(shape.size()); }
  /// With broadcasting, so the position may have more axes, and any value on one of extent 1.
  Real at(const Shape& position) const;
};

bool can_broadcast(const Shape& a, const Shape& b);
Array zip(const Array& a, const Array& b, const std::function<Real(Real, Real)>& function);
/// Keeps the axes in `mask`, with extents of 1. `function` gets the values in row-major order.
Array reduce(const Array& x, unsigned mask,
             const std::function<Real(const std::vector<Real>&)>& function);

}  // namespace test
