#include "tests/support/random_layout.hpp"

#include <algorithm>
#include <numeric>

namespace test {

Layout random_layout(Random& random, weft::Dims shape, weft::DType dtype, bool is_input) {
  const auto one_in = [&](int odds) { return random() % odds == 0; };
  std::vector<int> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (one_in(4)) {
    std::shuffle(order.begin(), order.end(), random);
  }
  weft::Dims strides = shape;
  std::int64_t stride = one_in(6) ? 2 : 1;
  for (const int axis : order) {
    shape[axis] = is_input && one_in(6) ? 1 : shape[axis];
    strides[axis] = one_in(8) ? -stride : stride;
    stride *= shape[axis] + (one_in(4) ? static_cast<int>(random() % 9) : 0);
  }
  const int step = is_complex(dtype) ? bytes_of(dtype) / 2 : bytes_of(dtype);
  return {shape, strides, one_in(4) ? static_cast<int>(random() % 8) * step : 0};
}

}  // namespace test
