// SwiGLU for a mixture of experts, each of which has a count of valid rows on the device.
#include <cmath>
#include <numeric>

#include "engine.hpp"

namespace {

using weft::Value;
using weft::View;
using enum weft::DType;

Value swiglu(const Value& projection) {
  const std::vector<Value> halves = split(projection, -1, 2);
  return silu(halves[0]) * halves[1];
}

}  // namespace

void masked_swiglu(Harness& harness) {
  constexpr int experts = 64;
  const std::int64_t rows = harness.scaled(512) - (harness.is_odd() ? 3 : 0);
  const std::int64_t width = harness.is_odd() ? 4097 : 4096;
  const View x = harness.random(bf16, {experts, rows, 2 * width});
  const View y = harness.output(bf16, {experts, rows, width});
  const auto* given = harness.initial<weft::bf16>(x);
  const weft::Fusion fusion(swiglu);

  const auto run = [&](const char* name, const std::vector<std::int64_t>& valid) {
    const auto outputs = weft::out(masked_rows(y, 1, harness.integers(valid)));
    fusion(harness.stream(), outputs, weft::in(x));

    const std::vector<float> found = harness.read(y);
    Harness::for_each(experts * rows, [&](std::int64_t row) {
      for (std::int64_t i = 0; i < width; ++i) {
        if (row % rows >= valid[row / rows]) {
          harness.expect_unwritten(found[(row * width) + i]);
          continue;
        }
        const double gate = given[(2 * row * width) + i];
        const double up = given[(((2 * row) + 1) * width) + i];
        harness.expect(found[(row * width) + i], gate / (1 + std::exp(-gate)) * up, bf16);
      }
    });
    const std::int64_t valid_rows = std::reduce(valid.begin(), valid.end());
    harness.report(name, fusion, outputs, weft::in(x), 6 * width * valid_rows);
  };

  // Each pair of experts has `rows / 2` valid rows, split unevenly, so a quarter of all are valid.
  std::vector<std::int64_t> quarter;
  for (int pair = 0; pair < experts / 2; ++pair) {
    quarter.push_back(std::int64_t{pair} * 37 % ((rows / 2) + 1));
    quarter.push_back((rows / 2) - quarter.back());
  }
  run("masked_swiglu_quarter", quarter);
  run("masked_swiglu", std::vector<std::int64_t>(experts, rows));
}
