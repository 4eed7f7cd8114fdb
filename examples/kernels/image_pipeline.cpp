// Prepares RGB frames for a model in one kernel: it sharpens them, halves their size, normalises
// each colour, and puts the colours in planes.
#include <algorithm>

#include "kernels.hpp"

namespace {

using weft::Value;
using weft::View;
using enum weft::DType;

/// The frames have the shape [count, height, width, 3].
Value prepared(const Value& frames, const Value& means) {
  const Value height = extent(frames, 1);
  const Value width = extent(frames, 2);
  const Value padded = pad(frames, {{0, 0}, {1, 1}, {1, 1}, {0, 0}}, weft::PadMode::edge);
  const auto shifted = [&](int down, int across) {
    return slice(slice(padded, 1, 1 + down, height + 1 + down), 2, 1 + across, width + 1 + across);
  };
  const Value around = shifted(-1, 0) + shifted(1, 0) + shifted(0, -1) + shifted(0, 1);
  const Value sharp = clamp((2 * frames) - (around / 4), -2, 2);
  const Value squares =
      reshape(sharp, {-1, floor_divide(height, 2), 2, floor_divide(width, 2), 2, 3});
  return permute(mean(squares, weft::axes(2, 4)) - means, {0, 3, 1, 2});
}

}  // namespace

void image_pipeline(Harness& harness) {
  constexpr std::int64_t width = 1280;
  constexpr std::int64_t count = 32;
  const std::int64_t height = 2 * harness.scaled(384);
  const View frames = harness.random(f32, {count, height, width, 3});
  const View means = harness.random(f32, {3});
  const View planes = harness.output(f16, {count, 3, height / 2, width / 2});

  const weft::Fusion fusion(prepared);
  const weft::Outputs outputs = weft::out(planes);
  const weft::Inputs inputs = weft::in(frames, means);
  fusion(harness.stream(), outputs, inputs);

  const std::vector<float> found = harness.read(planes);
  Harness::for_each(3 * count, [&](std::int64_t plane) {
    const float* frame =
        harness.initial<float>(frames) + (plane / 3 * height * width * 3) + (plane % 3);
    const auto at = [&](std::int64_t y, std::int64_t x) -> double {
      return frame[3 * ((std::clamp<std::int64_t>(y, 0, height - 1) * width) +
                        std::clamp<std::int64_t>(x, 0, width - 1))];
    };
    const std::int64_t pixels = height / 2 * (width / 2);
    for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
      double sum = 0;
      for (int corner = 0; corner < 4; ++corner) {
        const std::int64_t y = (2 * (pixel / (width / 2))) + (corner / 2);
        const std::int64_t x = (2 * (pixel % (width / 2))) + (corner % 2);
        const double around = at(y - 1, x) + at(y + 1, x) + at(y, x - 1) + at(y, x + 1);
        sum += std::clamp((2 * at(y, x)) - (around / 4), -2.0, 2.0);
      }
      harness.expect(found[(plane * pixels) + pixel],
                     (sum / 4) - harness.initial<float>(means)[plane % 3], f16);
    }
  });
  harness.report("image_pipeline", fusion, outputs, inputs,
                 (4 * frames.size()) + (2 * planes.size()));
}
