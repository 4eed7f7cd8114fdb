// The three gradients of LayerNorm. That of x reduces along the rows and the other two down the
// columns, so the rows' statistics pass from one kernel to the next.
#include <cmath>

#include "kernels.hpp"

namespace {

using weft::axes;
using weft::keep_dims;
using weft::Value;
using enum weft::DType;

constexpr double epsilon = 1e-5;

auto gradients(const Value& dy, const Value& x, const Value& weight) {
  const auto row_mean = [](const Value& value) { return mean(value, axes(1), keep_dims); };
  const Value centred = x - row_mean(x);
  const Value inverse_deviation = rsqrt(row_mean(centred * centred) + epsilon);
  const Value normal = centred * inverse_deviation;
  const Value scaled = dy * weight;
  const Value dx =
      (scaled - row_mean(scaled) - (normal * row_mean(scaled * normal))) * inverse_deviation;
  return std::tuple{dx, sum(dy * normal, axes(0)), sum(dy, axes(0))};
}

}  // namespace

void layer_norm_backward(Harness& harness) {
  constexpr int columns = 4096;
  const std::int64_t rows = harness.scaled(32768);
  const weft::Inputs inputs =
      weft::in(harness.random(bf16, {rows, columns}), harness.random(bf16, {rows, columns}),
               harness.random(bf16, {columns}));
  const weft::Outputs outputs =
      weft::out(harness.output(bf16, {rows, columns}), harness.output(f32, {columns}),
                harness.output(f32, {columns}));

  const weft::Fusion fusion(gradients);
  fusion(harness.stream(), outputs, inputs);

  const std::vector<float> dy = harness.read(inputs[0].view());
  const std::vector<float> x = harness.read(inputs[1].view());
  const std::vector<float> weight = harness.read(inputs[2].view());
  const std::vector<float> dx = harness.read(outputs[0].view());
  std::vector<double> normal(x.size());
  Harness::for_each(rows, [&](std::int64_t row) {
    const std::int64_t first = row * columns;
    const auto mean_of = [&](const auto& term) {
      double total = 0;
      for (int i = 0; i < columns; ++i) {
        total += term(i);
      }
      return total / columns;
    };
    const double centre = mean_of([&](int i) { return x[first + i]; });
    const double deviation =
        std::sqrt(mean_of([&](int i) { return std::pow(x[first + i] - centre, 2); }) + epsilon);
    for (int i = 0; i < columns; ++i) {
      normal[first + i] = (x[first + i] - centre) / deviation;
    }
    const auto scaled = [&](int i) { return double{dy[first + i]} * weight[i]; };
    const double shift = mean_of(scaled);
    const double slope = mean_of([&](int i) { return scaled(i) * normal[first + i]; });
    for (int i = 0; i < columns; ++i) {
      harness.expect(dx[first + i], (scaled(i) - shift - (normal[first + i] * slope)) / deviation,
                     bf16);
    }
  });
  const std::vector<float> dweight = harness.read(outputs[1].view());
  const std::vector<float> dbias = harness.read(outputs[2].view());
  Harness::for_each(columns, [&](std::int64_t column) {
    double weighted = 0;
    double plain = 0;
    for (std::int64_t i = column; i < rows * columns; i += columns) {
      weighted += dy[i] * normal[i];
      plain += dy[i];
    }
    harness.expect(dweight[column], weighted, f32, std::sqrt(rows));
    harness.expect(dbias[column], plain, f32, std::sqrt(rows));
  });
  harness.report("layer_norm_backward", fusion, outputs, inputs, harness.bytes());
}
