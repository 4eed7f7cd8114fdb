#include "tests/support/array.hpp"

#include <algorithm>

namespace test {

void for_each_position(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  Shape position(shape.size());
  for (bool has_more = std::ranges::count(shape, 0) == 0; has_more;) {
    visit(position);
    has_more = false;
    for (auto axis = std::ssize(shape) - 1; axis >= 0 && !has_more; --axis) {
      position[axis] = (position[axis] + 1) % shape[axis];
      has_more = position[axis] != 0;
    }
  }
}

std::int64_t index_at(const Shape& shape, const Shape& position) {
  std::int64_t index = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    index = (index * shape[axis]) + (position[position.size() - shape.size() + axis] % shape[axis]);
  }
  return index;
}

Array Array::generate(const Shape& shape, const std::function<Real(const Shape&)>& element) {
  Array array{shape, {}};
  for_each_position(shape,
                    [&](const Shape& position) { array.values.push_back(element(position)); });
  return array;
}

Real Array::at(const Shape& position) const {
  return values[index_at(shape, position)];
}

bool can_broadcast(const Shape& a, const Shape& b) {
  const auto agree = [](std::int64_t x, std::int64_t y) { return x == y || x == 1 || y == 1; };
  const auto common = static_cast<std::ptrdiff_t>(std::min(a.size(), b.size()));
  return std::equal(a.rbegin(), a.rbegin() + common, b.rbegin(), agree);
}

Array zip(const Array& a, const Array& b, const std::function<Real(Real, Real)>& function) {
  Shape shape = a.rank() < b.rank() ? b.shape : a.shape;
  const Shape& other = a.rank() < b.rank() ? a.shape : b.shape;
  std::transform(other.rbegin(), other.rend(), shape.rbegin(), shape.rbegin(),
                 [](std::int64_t x, std::int64_t y) { return std::max(x, y); });
  return Array::generate(shape, [&](const Shape& at) { return function(a.at(at), b.at(at)); });
}

Array reduce(const Array& x, unsigned mask,
             const std::function<Real(const std::vector<Real>&)>& function) {
  Shape kept = x.shape;
  Shape reduced = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    ((mask >> axis & 1) != 0 ? kept : reduced)[axis] = 1;
  }
  return Array::generate(kept, [&](const Shape& outer) {
    return function(Array::generate(reduced, [&](Shape position) {
                      std::ranges::transform(position, outer, position.begin(), std::plus());
                      return x.at(position);
                    }).values);
  });
}

}  // namespace test
