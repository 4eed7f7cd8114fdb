// Writes each token's keys and values to its slot of a paged cache, as scaled fp8. A slot of -1 is
// padding.
#include <algorithm>
#include <cmath>

#include "../support/gpu.hpp"
#include "engine.hpp"

namespace {

using weft::Value;
using weft::View;
using enum weft::DType;

auto quantise(const Value& key, const Value& value, const Value& scales) {
  const std::vector<Value> factors = split(1 / scales, 0, 2);
  return std::pair{key * factors[0], value * factors[1]};
}

}  // namespace

void kv_cache_write(Harness& harness) {
  const std::int64_t tokens = harness.scaled(4096) - (harness.is_odd() ? 3 : 0);
  const std::int64_t head = harness.is_odd() ? 129 : 128;
  const std::int64_t token_elements = 8 * head;
  const std::int64_t capacity = 16 * tokens;
  std::vector<std::int64_t> slot_of = Harness::distinct(tokens, capacity);
  std::vector<std::int64_t> token_at(capacity, -1);
  for (std::int64_t token = 0; token < tokens; ++token) {
    if (token % 32 == 7) {
      slot_of[token] = -1;
    } else {
      token_at[slot_of[token]] = token;
    }
  }

  const weft::DType fp8 = harness.device().target().native_e4m3;
  const View slots = harness.integers(slot_of);
  const std::array given = {harness.random(bf16, {tokens, 8, head}),
                            harness.random(bf16, {tokens, 8, head})};
  const std::array caches = {harness.output(fp8, {capacity, 8, head}),
                             harness.output(fp8, {capacity, 8, head})};
  const std::vector<float> scale_of = {0.03F, 0.05F};
  const weft::Tensor scales = weft::Tensor::from(harness.device(), scale_of);

  const weft::Fusion fusion(quantise);
  const auto outputs = weft::out(indexed(caches[0], 0, slots), indexed(caches[1], 0, slots));
  const auto inputs = weft::in(given, scales);
  const weft::Launch write = fusion.prepare(harness.device(), outputs, inputs);
  write(harness.stream());

  for (int which = 0; which < 2; ++which) {
    const std::vector<float> stored = harness.read(caches.at(which).bit_cast(u8));
    const std::vector<float> numbers = harness.read(caches.at(which));
    const auto* source = harness.initial<weft::bf16>(given.at(which));
    Harness::for_each(capacity, [&](std::int64_t slot) {
      for (std::int64_t i = 0; i < token_elements; ++i) {
        const std::int64_t place = (slot * token_elements) + i;
        if (token_at[slot] < 0) {
          harness.expect(stored[place], 255, f32, 0);
        } else {
          const double expected = source[(token_at[slot] * token_elements) + i] / scale_of[which];
          harness.expect(numbers[place], expected, fp8, std::abs(expected));
        }
      }
    });
  }

  const std::array plans = {fusion.plan(harness.device().target(), outputs, inputs)};
  const std::int64_t bytes = token_elements * 2 * 3 * (tokens - std::ranges::count(slot_of, -1));
  harness.report("kv_cache_write", plans, bytes, [&] { write(harness.stream()); });
  if (harness.device().is_gpu()) {
    constexpr int calls = 20;
    harness.report("kv_cache_write_graph", plans, bytes,
                   examples::gpu_graph(harness.stream(), calls, [&] { write(harness.stream()); }),
                   calls);
  }
}
