// Rotary embedding, in place on the queries and the keys of one fused projection. Each token's
// cosines and sines are gathered from a table by its position.
#include "kernels.hpp"

namespace {

using weft::Value;
using weft::View;
using enum weft::DType;

constexpr int half = 64;
constexpr int head = 2 * half;

auto rotated(const Value& q, const Value& k, const Value& positions, const Value& table) {
  const Value angles = gather(table, 0, reshape(positions, {-1, 1}), 0);
  const std::vector<Value> turn = split(reshape(angles, {-1, 1, head}), 2, 2);
  const auto rotate = [&](const Value& heads) {
    const std::vector<Value> x = split(heads, 2, 2);
    return weft::concatenate(
        {(x[0] * turn[0]) - (x[1] * turn[1]), (x[1] * turn[0]) + (x[0] * turn[1])}, 2);
  };
  return std::pair{rotate(q), rotate(k)};
}

}  // namespace

void rotary(Harness& harness) {
  constexpr int heads = 40;
  const std::int64_t tokens = harness.scaled(32768);
  const View projection = harness.random(bf16, {tokens, heads + 8, head});
  const View q = projection.slice(1, 0, 32);
  const View k = projection.slice(1, 32, heads);
  const View table = harness.random(f32, {2 * tokens, head});
  const View positions = harness.integers(Harness::distinct(tokens, 2 * tokens));
  const std::vector<float> before = harness.read(projection.slice(1, 0, heads));

  const weft::Fusion fusion(rotated);
  const weft::Outputs outputs = weft::out(q, k);
  const weft::Inputs inputs = weft::in(q, k, positions, table);
  fusion(harness.stream(), outputs, inputs);

  const std::vector<float> after = harness.read(projection.slice(1, 0, heads));
  const std::vector<float> angles = harness.read(table);
  const std::vector<float> position_of = harness.read(positions);
  Harness::for_each(tokens * heads, [&](std::int64_t row) {
    const float* cosines = &angles[static_cast<std::size_t>(position_of[row / heads]) * head];
    for (std::int64_t i = 0; i < half; ++i) {
      const double a = before[(row * head) + i];
      const double b = before[(row * head) + half + i];
      harness.expect(after[(row * head) + i], (a * cosines[i]) - (b * cosines[half + i]), bf16);
      harness.expect(after[(row * head) + half + i], (b * cosines[i]) + (a * cosines[half + i]),
                     bf16);
    }
  });
  const std::int64_t bytes = (4 * (q.size() + k.size())) + (4 * tokens * head);
  harness.report("rotary", fusion, outputs, inputs, bytes);
}
