// Each token's cross entropy over a vocabulary, and its gradient, from one read of the logits.
#include <cmath>
#include <numbers>

#include "kernels.hpp"

namespace {

using weft::axes;
using weft::keep_dims;
using weft::Value;
using weft::View;
using enum weft::DType;

auto loss_and_gradient(const Value& logits, const Value& labels) {
  const Value label = reshape(labels, {-1, 1});
  const Value top = max(logits, axes(1), keep_dims);
  const Value weights = exp(logits - top);
  const Value total = sum(weights, axes(1), keep_dims);
  // The two logits cancel first, or a large one would swallow the logarithm.
  const Value loss = log(total) + (top - gather(logits, 1, label, 0));
  return std::pair{loss, (weights * (1 / total)) - (index_along(logits, 1) == label)};
}

/// Two equal logits have a loss of ln 2, however large they are.
void check_large_logits(Harness& harness, const weft::Fusion& fusion) {
  const weft::Device& device = harness.stream().device();
  const auto logits = weft::Tensor::from(device, std::vector{1e8F, 1e8F}, {1, 2});
  const auto labels = weft::Tensor::from(device, std::vector{0});
  const weft::Tensor loss(device, f32, {1, 1});
  fusion(harness.stream(), weft::out(loss, std::nullopt), weft::in(logits, labels));
  harness.expect(loss.to_vector<float>()[0], std::numbers::ln2, f32);
}

}  // namespace

void cross_entropy(Harness& harness) {
  constexpr int vocabulary = 128256;
  const std::int64_t tokens = harness.scaled(1024);
  const View logits = harness.random(bf16, {tokens, vocabulary});
  const View labels = harness.integers(Harness::distinct(tokens, vocabulary));
  const weft::Inputs inputs = weft::in(logits, labels);
  const weft::Outputs outputs =
      weft::out(harness.output(f32, {tokens, 1}), harness.output(bf16, logits.shape()));

  const weft::Fusion fusion(loss_and_gradient);
  check_large_logits(harness, fusion);
  fusion(harness.stream(), outputs, inputs);

  const std::vector<float> scores = harness.read(logits);
  const std::vector<float> label_of = harness.read(labels);
  const std::vector<float> losses = harness.read(outputs[0].view());
  const std::vector<float> gradient = harness.read(outputs[1].view());
  Harness::for_each(tokens, [&](std::int64_t token) {
    const std::int64_t first = token * vocabulary;
    const auto label = static_cast<int>(label_of[token]);
    double total = 0;
    for (int i = 0; i < vocabulary; ++i) {
      total += std::exp(double{scores[first + i]});
    }
    harness.expect(losses[token], std::log(total) - scores[first + label], f32);
    for (int i = 0; i < vocabulary; ++i) {
      const double probability = std::exp(double{scores[first + i]}) / total;
      harness.expect(gradient[first + i], probability - (i == label ? 1 : 0), bf16, probability);
    }
  });
  harness.report("cross_entropy", fusion, outputs, inputs, harness.bytes());
}
