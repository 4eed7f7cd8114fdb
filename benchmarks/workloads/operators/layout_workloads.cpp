#include <cmath>

#include "benchmarks/workloads/workload.hpp"

namespace bench {
namespace {

using weft::Dims;
using weft::in;
using weft::Options;
using weft::out;
using weft::Stream;
using weft::View;

constexpr weft::DType bf16 = weft::DType::bf16;
constexpr weft::DType f32 = weft::DType::f32;

// In the odd shapes, no row's size is a multiple of the 16 bytes of one vector load.
Dims rows_shape(bool odd) {
  return odd ? Dims{32749, 4099} : Dims{32768, 4096};
}

Dims heads_shape(bool odd) {
  return odd ? Dims{7, 4099, 33, 142} : Dims{8, 4096, 32, 128};
}

Dims images_shape(bool odd) {
  return odd ? Dims{127, 251, 55, 59} : Dims{128, 256, 56, 56};
}

Dims vocabulary_shape(bool odd) {
  return odd ? Dims{2039, 50261} : Dims{2048, 50257};
}

template <Dims (*Shape)(bool)>
Operands with_bias(Buffers& buffers, bool odd) {
  const Dims shape = Shape(odd);
  return {{buffers.output(bf16, shape)},
          {buffers.random(bf16, shape), buffers.random(bf16, {shape[1]})}};
}

Operands with_row_scales(Buffers& buffers, bool odd) {
  const Dims shape = rows_shape(odd);
  return {{buffers.output(bf16, shape)},
          {buffers.random(bf16, shape), buffers.random(bf16, {shape[0], 1})}};
}

Operands with_channel_terms(Buffers& buffers, bool odd) {
  const Dims shape = images_shape(odd);
  const Dims channels = {shape[1], 1, 1};
  return {{buffers.output(bf16, shape)},
          {buffers.random(bf16, shape), buffers.random(bf16, channels),
           buffers.random(bf16, channels)}};
}

Operands gate_and_up(Buffers& buffers, bool odd) {
  const int rows = odd ? 8191 : 8192;
  const int half = odd ? 14341 : 14336;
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
  return {
      {buffers.output(bf16, a.shape()), buffers.output(bf16, a.shape())},
      {a, q.slice(3, half, 2 * half), buffers.random(f32, angles), buffers.random(f32, angles)}};
}

Operands shifted_by_one(Buffers& buffers, bool odd) {
  const std::int64_t count = (128 << 20) - (odd ? 1021 : 0);
  return {{buffers.output(bf16, {count})},
          {buffers.random(bf16, {count + 1}).slice(0, 1, count + 1),
           buffers.random(bf16, {count + 1}).slice(0, 0, count)}};
}

Operands one_transposed(Buffers& buffers, bool odd) {
  const Dims shape = odd ? Dims{8191, 8197} : Dims{8192, 8192};
  return {{buffers.output(f32, shape)},
          {buffers.random(f32, shape), buffers.random(f32, {shape[1], shape[0]}).permute({1, 0})}};
}

Operands channels_last(Buffers& buffers, bool odd) {
  const View x = buffers.random(bf16, images_shape(odd)).permute({0, 2, 3, 1});
  return {{buffers.output(bf16, x.shape())}, {x}};
}

Operands planes_of_pixels(Buffers& buffers, bool odd) {
  const Dims shape = odd ? Dims{31, 1079, 1921, 3} : Dims{32, 1080, 1920, 3};
  const View x = buffers.random(weft::DType::u8, shape).permute({0, 3, 1, 2});
  return {{buffers.output(bf16, x.shape())}, {x}};
}

Operands pairs_and_angles(Buffers& buffers, bool odd) {
  const Dims shape = heads_shape(odd);
  const auto every_other = [&](const View& x, int first) { return x.slice(3, first, shape[3], 2); };
  const View q = buffers.random(bf16, shape);
  const View y = buffers.output(bf16, shape);
  const Dims angles = {shape[1], 1, shape[3] / 2};
  return {{every_other(y, 0), every_other(y, 1)},
          {every_other(q, 0), every_other(q, 1), buffers.random(f32, angles),
           buffers.random(f32, angles)}};
}

Operands four_neighbours(Buffers& buffers, bool odd) {
  const Dims shape = odd ? Dims{8189, 8195} : Dims{8192, 8192};
  const View u = buffers.random(f32, {shape[0] + 2, shape[1] + 2});
  const auto from = [&](int row, int column) {
    return u.slice(0, row, row + shape[0]).slice(1, column, column + shape[1]);
  };
  return {{buffers.output(f32, shape)}, {from(0, 1), from(2, 1), from(1, 0), from(1, 2)}};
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

void normalise(const Stream& stream, const Operands& x, const Options& options) {
  const auto function = [] WEFT_FN(std::uint8_t v) { return static_cast<float>(v) * (1.F / 255); };
  weft::map(stream, out(x.outputs), in(x.inputs), function, options);
}

void average(const Stream& stream, const Operands& x, const Options& options) {
  const auto function = [] WEFT_FN(float up, float down, float left, float right) {
    return 0.25F * (up + down + left + right);
  };
  weft::map(stream, out(x.outputs), in(x.inputs), function, options);
}

void add_reference(const Number* x, Number* y) {
  y[0] = x[0] + x[1];
}

void copy_reference(const Number* x, Number* y) {
  y[0] = x[0];
}

/// Returns the source of a function with this name, for workloads that share their arithmetic.
std::string add_source(const std::string& name) {
  return "template <class T> T " + name + "(T a, T b) { return a + b; }";
}

std::string copy_source(const std::string& name) {
  return "template <class T> T " + name + "(T x) { return x; }";
}

std::string rotate_source(const std::string& name) {
  return "template <class T> void " + name + R"((T a, T b, T cosine, T sine, T& first, T& second) {
    first = a * cosine - b * sine;
    second = b * cosine + a * sine;
  })";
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
      {"bias_add", with_bias<rows_shape>, add_reference, add, add_source("bias_add")},
      {"row_scale", with_row_scales, [](const Number* x, Number* y) { y[0] = x[0] * x[1]; }, scale,
       "template <class T> T row_scale(T x, T gain) { return x * gain; }"},
      {"channel_affine", with_channel_terms,
       [](const Number* x, Number* y) { y[0] = (x[0] * x[1]) + x[2]; }, affine,
       "template <class T> T channel_affine(T x, T gain, T bias) { return x * gain + bias; }"},
      {"swiglu_halves", gate_and_up, swiglu_reference, swiglu,
       "template <class T> T swiglu_halves(T gate, T up) { return gate / (1 + exp(-gate)) * up; }"},
      {"misaligned_add", shifted_by_one, add_reference, add, add_source("misaligned_add")},
      {"odd_rows_bias", with_bias<vocabulary_shape>, add_reference, add,
       add_source("odd_rows_bias")},
      {"transposed_add", one_transposed, add_reference, add, add_source("transposed_add")},
      {"nchw_to_nhwc", channels_last, copy_reference, copy, copy_source("nchw_to_nhwc")},
      {"split_heads", heads_first, copy_reference, copy, copy_source("split_heads")},
      {"image_to_chw", planes_of_pixels, [](const Number* x, Number* y) { y[0] = x[0] / 255.; },
       normalise, "template <class T> float image_to_chw(T x) { return x * (1.f / 255); }"},
      {"rope_halves", halves_and_angles, rotate_reference, rotate, rotate_source("rope_halves")},
      {"rope_interleaved", pairs_and_angles, rotate_reference, rotate,
       rotate_source("rope_interleaved")},
      {"stencil_f32", four_neighbours,
       [](const Number* x, Number* y) { y[0] = (x[0] + x[1] + x[2] + x[3]) / 4.; }, average,
       "template <class T> T stencil_f32(T a, T b, T c, T d) { return 0.25f * (a + b + c + d); }"},
  };
}

}  // namespace bench
