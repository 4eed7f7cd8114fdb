// Adds a residual, normalises each row, and stores it as fp8 with a scale of its own.
#include <algorithm>
#include <cmath>

#include "kernels.hpp"

namespace {

using weft::axes;
using weft::keep_dims;
using weft::Value;
using weft::View;
using enum weft::DType;

constexpr double epsilon = 1e-6;

auto add_and_quantise(const Value& x, const Value& residual, const Value& weight) {
  const Value hidden = x + residual;
  const Value normal =
      hidden * rsqrt(mean(hidden * hidden, axes(-1), keep_dims) + epsilon) * weight;
  const Value scale = maximum(max(abs(normal), axes(-1), keep_dims), 1e-12) / finfo(e4m3fn).max;
  return std::tuple{normal * (1 / scale), scale, hidden};
}

}  // namespace

void residual_rms_norm(Harness& harness) {
  constexpr int columns = 4096;
  const std::int64_t rows = harness.scaled(32768);
  const View x = harness.random(bf16, {rows, columns});
  const View residual = harness.random(bf16, x.shape());
  const View weight = harness.random(bf16, {columns});
  const weft::Inputs inputs = weft::in(x, residual, weight);
  const weft::Outputs outputs =
      weft::out(harness.output(e4m3fn, x.shape()), harness.output(f32, {rows, 1}),
                harness.output(bf16, x.shape()));

  const weft::Fusion fusion(add_and_quantise);
  fusion(harness.stream(), outputs, inputs);

  const std::vector<float> xs = harness.read(x);
  const std::vector<float> residuals = harness.read(residual);
  const std::vector<float> weights = harness.read(weight);
  const std::vector<float> quantised = harness.read(outputs[0].view());
  const std::vector<float> scales = harness.read(outputs[1].view());
  const std::vector<float> hidden = harness.read(outputs[2].view());
  Harness::for_each(rows, [&](std::int64_t row) {
    const auto sum_at = [&](int i) {
      return double{xs[(row * columns) + i]} + residuals[(row * columns) + i];
    };
    double squares = 0;
    double largest = 0;
    for (int i = 0; i < columns; ++i) {
      squares += sum_at(i) * sum_at(i);
      largest = std::max(largest, std::abs(sum_at(i) * weights[i]));
    }
    const double scale = largest / std::sqrt((squares / columns) + epsilon) / 448;
    harness.expect(scales[row], scale, f32, scale);
    for (int i = 0; i < columns; ++i) {
      const double expected = sum_at(i) * weights[i] * 448 / largest;
      harness.expect(quantised[(row * columns) + i], expected, e4m3fn, std::abs(expected));
      harness.expect(hidden[(row * columns) + i], sum_at(i), bf16);
    }
  });
  harness.report("residual_rms_norm", fusion, outputs, inputs, harness.bytes());
}
