#include <cmath>

#include "benchmarks/workload.hpp"

namespace bench {
namespace {

using weft::Dims;
using weft::in;
using weft::Options;
using weft::out;
using weft::Stream;
using weft::View;

constexpr weft::DType bf16 = weft::DType::bf16;

// The odd shapes keep rows a whole number of vectors long, and change every divisor.
Dims rows_shape(bool odd) {
  return odd ? Dims{32749, 4104} : Dims{32768, 4096};
}

Dims heads_shape(bool odd) {
  return odd ? Dims{7, 4099, 33, 144} : Dims{8, 4096, 32, 128};
}

Operands with_bias(Buffers& buffers, bool odd) {
  const Dims shape = rows_shape(odd);
  return {{buffers.output(bf16, shape)},
          {buffers.random(bf16, shape), buffers.random(bf16, {shape[1]})}};
}

Operands with_row_scales(Buffers& buffers, bool odd) {
  const Dims shape = rows_shape(odd);
  return {{buffers.output(bf16, shape)},
          {buffers.random(bf16, shape), buffers.random(bf16, {shape[0], 1})}};
}

Operands with_channel_terms(Buffers& buffers, bool odd) {
  const Dims shape = odd ? Dims{127, 251, 54, 60} : Dims{128, 256, 56, 56};
  const Dims channels = {shape[1], 1, 1};
  return {{buffers.output(bf16, shape)},
          {buffers.random(bf16, shape), buffers.random(bf16, channels),
           buffers.random(bf16, channels)}};
}

Operands gate_and_up(Buffers& buffers, bool odd) {
  const int rows = odd ? 8191 : 8192;
  const int half = odd ? 14344 : 14336;
  const View x = buffers.random(bf16, {rows, 2 * half});
  return {{buffers.output(bf16, {rows, half})}, {x.slice(1, 0, half), x.slice(1, half, 2 * half)}};
}

Operands heads_first(Buffers& buffers, bool odd) {
  const View x = buffers.random(bf16, heads_shape(odd)).permute({0, 2, 1, 3});
  return {{buffers.output(bf16, x.shape())}, {x}};
}

Operands halves_and_angles(Buffers& buffers, bool odd) {
  const View q = buffers.random(bf16, heads_shape(odd));
  const std::int64_t half = q.shape()[3] / 2;
  const View a = q.slice(3, 0, half);
  const Dims angles = {q.shape()[1], 1, half};
  return {{buffers.output(bf16, a.shape()), buffers.output(bf16, a.shape())},
          {a, q.slice(3, half, 2 * half), buffers.random(weft::DType::f32, angles),
           buffers.random(weft::DType::f32, angles)}};
}

void add(const Stream& stream, const Operands& x, const Options& options) {
  weft::map(
      stream, out(x.outputs), in(x.inputs), [] WEFT_FN(float v, float bias) { return v + bias; },
      options);
}

void scale(const Stream& stream, const Operands& x, const Options& options) {
  weft::map(
      stream, out(x.outputs), in(x.inputs), [] WEFT_FN(float v, float gain) { return v * gain; },
      options);
}

void affine(const Stream& stream, const Operands& x, const Options& options) {
  const auto function = [] WEFT_FN(float v, float gain, float bias) { return (v * gain) + bias; };
  weft::map(stream, out(x.outputs), in(x.inputs), function, options);
}

void swiglu(const Stream& stream, const Operands& x, const Options& options) {
  const auto function = [] WEFT_FN(float gate, float up) { return weft::silu(gate) * up; };
  weft::map(stream, out(x.outputs), in(x.inputs), function, options);
}

void copy(const Stream& stream, const Operands& x, const Options& options) {
  weft::map(stream, out(x.outputs), in(x.inputs), [] WEFT_FN(float v) { return v; }, options);
}

void rotate(const Stream& stream, const Operands& x, const Options& options) {
  const auto function = [] WEFT_FN(float a, float b, float cosine, float sine) {
    return weft::tuple{(a * cosine) - (b * sine), (b * cosine) + (a * sine)};
  };
  weft::map(stream, out(x.outputs), in(x.inputs), function, options);
}

void swiglu_reference(const Number* x, Number* y) {
  y[0] = x[0].real() / (1 + std::exp(-x[0].real())) * x[1];
}

void rotate_reference(const Number* x, Number* y) {
  y[0] = (x[0] * x[2]) - (x[1] * x[3]);
  y[1] = (x[1] * x[2]) + (x[0] * x[3]);
}

}  // namespace

template <>
std::vector<Workload> layout_workloads<WEFT_HAS_GPU_COMPILER != 0>() {
  return {
      {"bias_add", with_bias, [](const Number* x, Number* y) { y[0] = x[0] + x[1]; }, add,
       "template <class T> T bias_add(T x, T bias) { return x + bias; }"},
      {"row_scale", with_row_scales, [](const Number* x, Number* y) { y[0] = x[0] * x[1]; }, scale,
       "template <class T> T row_scale(T x, T gain) { return x * gain; }"},
      {"channel_affine", with_channel_terms,
       [](const Number* x, Number* y) { y[0] = (x[0] * x[1]) + x[2]; }, affine,
       "template <class T> T channel_affine(T x, T gain, T bias) { return x * gain + bias; }"},
      {"swiglu_halves", gate_and_up, swiglu_reference, swiglu,
       "template <class T> T swiglu_halves(T gate, T up) { return gate / (1 + exp(-gate)) * up; }"},
      {"split_heads", heads_first, [](const Number* x, Number* y) { y[0] = x[0]; }, copy,
       "template <class T> T split_heads(T x) { return x; }"},
      {"rope_halves", halves_and_angles, rotate_reference, rotate,
       R"(template <class T> void rope_halves(T a, T b, T cosine, T sine, T& first, T& second) {
            first = a * cosine - b * sine;
            second = b * cosine + a * sine;
          })"},
  };
}

}  // namespace bench
