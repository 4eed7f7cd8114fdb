#include <algorithm>
#include <cmath>
#include <numeric>

#include "benchmarks/workloads/workload.hpp"
#include "weft/device/math/philox.hpp"

namespace bench {
namespace {

using weft::axes;
using weft::Dims;
using weft::DType;
using weft::Fusion;
using weft::keep_dims;
using weft::Value;

constexpr double layer_norm_epsilon = 1e-5;
constexpr double rms_epsilon = 1e-6;
constexpr float drop_probability = 0.1F;
constexpr weft::Philox generator{42, 0};

/// Makes bf16 operands: `Matrices` inputs and `Outputs` outputs of one shape, and `Vectors`
/// inputs that are as long as one row.
template <int Rows, int Columns, int Axis, int Outputs, int Matrices, int Vectors>
Operands halves(Buffers& buffers, bool odd) {
  const Dims shape = {Rows - (odd ? 3 : 0), Columns + (odd ? 1 : 0)};
  Operands operands{{}, {}, axes(Axis)};
  for (int i = 0; i < Matrices + Vectors; ++i) {
    operands.inputs.push_back(buffers.random(DType::bf16, i < Matrices ? shape : Dims{shape[1]}));
  }
  for (int i = 0; i < Outputs; ++i) {
    operands.outputs.push_back(buffers.output(DType::bf16, shape));
  }
  return operands;
}

Operands float_rows(Buffers& buffers, bool odd) {
  const Dims shape = odd ? Dims{16381, 4097} : Dims{16384, 4096};
  return {{buffers.output(DType::f32, shape)}, {buffers.random(DType::f32, shape)}, axes(1)};
}

/// Makes the operands of a quantisation, shaped so that each group with its own scale is one row.
template <int Group>
Operands quantised(Buffers& buffers, bool odd) {
  const Dims shape = {(32768 * (4096 / Group)) - (odd ? 3 : 0), Group + (odd ? 1 : 0)};
  return {{buffers.output(DType::e4m3fn, shape), buffers.output(DType::f32, {shape[0], 1})},
          {buffers.random(DType::bf16, shape)},
          axes(1)};
}

double mean_of(const Line& line) {
  return std::reduce(line.begin(), line.end()) / static_cast<double>(line.size());
}

double mean_square_of(const Line& line) {
  return std::inner_product(line.begin(), line.end(), line.begin(), 0.) /
         static_cast<double>(line.size());
}

void softmax_reference(Lines& x, std::int64_t /*line*/, Lines& y) {
  std::ranges::transform(x[0], y[0].begin(), [](double value) { return std::exp(value); });
  const double total = std::reduce(y[0].begin(), y[0].end());
  std::ranges::transform(y[0], y[0].begin(), [&](double weight) { return weight / total; });
}

void layer_norm_reference(Lines& x, std::int64_t /*line*/, Lines& y) {
  const double mean = mean_of(x[0]);
  const double deviation = std::sqrt(mean_square_of(x[0]) - (mean * mean) + layer_norm_epsilon);
  for (std::size_t i = 0; i < x[0].size(); ++i) {
    y[0][i] = ((x[0][i] - mean) / deviation * x[1][i]) + x[2][i];
  }
}

void normalise(const Line& x, const Line& weight, Line& y) {
  const double root = std::sqrt(mean_square_of(x) + rms_epsilon);
  std::ranges::transform(x, weight, y.begin(), [&](double h, double w) { return h / root * w; });
}

void rms_norm_reference(Lines& x, std::int64_t /*line*/, Lines& y) {
  std::ranges::transform(x[0], x[1], y[1].begin(), std::plus());
  normalise(y[1], x[2], y[0]);
}

void dropout_reference(Lines& x, std::int64_t line, Lines& y) {
  for (std::size_t i = 0; i < x[0].size(); ++i) {
    const auto word =
        weft::detail::philox_word(generator.seed, generator.offset, (line * x[0].size()) + i);
    const bool is_kept = (word >> 8) * 0x1p-24 >= drop_probability;
    y[0][i] = (is_kept ? (x[0][i] + x[2][i]) / (1. - drop_probability) : 0) + x[1][i];
  }
}

void quantise_reference(Lines& x, std::int64_t /*line*/, Lines& y) {
  const auto [least, most] = std::ranges::minmax(x[0]);
  const double scale = std::max({-least, most, 1e-12}) / 448;
  std::ranges::transform(x[0], y[0].begin(), [&](double value) { return value / scale; });
  std::ranges::fill(y[1], scale);
}

Value row_softmax(const Value& x) {
  return softmax(x, 1);
}

Value rms_normalised(const Value& x, const Value& weight) {
  return x * rsqrt(mean(x * x, axes(1), keep_dims) + rms_epsilon) * weight;
}

}  // namespace

std::vector<FusedWorkload> swept_workloads() {
  const auto rms_reference = [](Lines& x, std::int64_t /*line*/, Lines& y) {
    normalise(x[0], x[1], y[0]);
  };
  return {{"softmax", nullptr, softmax_reference, Fusion(row_softmax), {}},
          {"rmsnorm", nullptr, rms_reference, Fusion(rms_normalised), {}}};
}

std::vector<FusedWorkload> fused_workloads() {
  const Fusion over_rows(row_softmax);
  const Fusion over_columns([](const Value& x) { return softmax(x, 0); });
  const Fusion layer_norm([](const Value& x, const Value& weight, const Value& bias) {
    const Value centred = x - mean(x, axes(1), keep_dims);
    const Value variance = mean(centred * centred, axes(1), keep_dims);
    return fma(centred * rsqrt(variance + layer_norm_epsilon), weight, bias);
  });
  const Fusion rms_norm([](const Value& x, const Value& residual, const Value& weight) {
    const Value h = x + residual;
    return std::pair{rms_normalised(h, weight), h};
  });
  const Fusion drop(
      [](const Value& x, const Value& residual, const Value& bias, const Value& random) {
        return dropout(x + bias, drop_probability, random) + residual;
      });
  const Fusion quantise([](const Value& x) {
    const Value scale = maximum(max(abs(x), axes(1), keep_dims), 1e-12) / 448;
    return std::pair{x / scale, scale};
  });
  return {
      {"softmax_4k", halves<32768, 4096, 1, 1, 1, 0>, softmax_reference, over_rows, {}},
      {"softmax_4k_f32", float_rows, softmax_reference, over_rows, {}},
      {"softmax_vocab", halves<1024, 128256, 1, 1, 1, 0>, softmax_reference, over_rows, {}},
      {"softmax_columns", halves<4096, 32768, 0, 1, 1, 0>, softmax_reference, over_columns, {}},
      {"layernorm", halves<32768, 4096, 1, 1, 1, 2>, layer_norm_reference, layer_norm, {}},
      {"residual_rmsnorm", halves<32768, 4096, 1, 2, 2, 1>, rms_norm_reference, rms_norm, {}},
      {"bias_dropout_add", halves<32768, 4096, 1, 1, 2, 1>, dropout_reference, drop, {generator}},
      {"quantize_rows", quantised<4096>, quantise_reference, quantise, {}},
      {"quantize_groups", quantised<128>, quantise_reference, quantise, {}},
  };
}

}  // namespace bench
