#include <cmath>
#include <cstdint>
#include <numbers>

#include "benchmarks/workloads/workload.hpp"

namespace bench {
namespace {

using weft::DType;
using weft::in;
using weft::Options;
using weft::out;
using weft::Stream;

template <int Millions, int Outputs, DType Output, DType... Inputs>
Operands flat(Buffers& buffers, bool odd) {
  const weft::Dims shape = {(std::int64_t{Millions} << 20) - (odd ? 1021 : 0)};
  Operands operands{{}, {buffers.random(Inputs, shape)...}};
  for (int i = 0; i < Outputs; ++i) {
    operands.outputs.push_back(buffers.output(Output, shape));
  }
  return operands;
}

void add_floats(const Stream& stream, const Operands& x, const Options& options) {
  weft::map(
      stream, out(x.outputs), in(x.inputs), [] WEFT_FN(float a, float b) { return a + b; },
      options);
}

void add_bytes(const Stream& stream, const Operands& x, const Options& options) {
  const auto add = []
      WEFT_FN(std::uint8_t a, std::uint8_t b) { return static_cast<std::uint8_t>(a + b); };
  weft::map(stream, out(x.outputs), in(x.inputs), add, options);
}

void select(const Stream& stream, const Operands& x, const Options& options) {
  const auto where = [] WEFT_FN(bool condition, float a, float b) { return condition ? a : b; };
  weft::map(stream, out(x.outputs), in(x.inputs), where, options);
}

void gelu(const Stream& stream, const Operands& x, const Options& options) {
  weft::map(
      stream, out(x.outputs), in(x.inputs), [] WEFT_FN(float v) { return weft::gelu_tanh(v); },
      options);
}

void halve(const Stream& stream, const Operands& x, const Options& options) {
  weft::map<weft::e4m3fn>(
      stream, out(x.outputs), in(x.inputs), [] WEFT_FN(float v) { return v * 0.5F; }, options);
}

void multiply(const Stream& stream, const Operands& x, const Options& options) {
  using Complex = weft::complex<float>;
  weft::map(
      stream, out(x.outputs), in(x.inputs), [] WEFT_FN(Complex a, Complex b) { return a * b; },
      options);
}

void adam(const Stream& stream, const Operands& x, const Options& options) {
  const auto step = [] WEFT_FN(float p, float g, float m, float v) {
    m = (0.9F * m) + (0.1F * g);
    v = (0.999F * weft::abs(v)) + (0.001F * g * g);
    return weft::tuple{p - (1e-3F * m / (weft::sqrt(v) + 1e-8F)), m, v};
  };
  weft::map(stream, out(x.outputs), in(x.inputs), step, options);
}

void sum_reference(const Number* x, Number* y) {
  y[0] = x[0] + x[1];
}

void gelu_reference(const Number* x, Number* y) {
  const double v = x[0].real();
  y[0] = v / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (v + (0.044715 * v * v * v))));
}

void adam_reference(const Number* x, Number* y) {
  const double g = x[1].real();
  y[1] = (0.9 * x[2].real()) + (0.1 * g);
  y[2] = (0.999 * std::abs(x[3].real())) + (0.001 * g * g);
  y[0] = x[0] - (1e-3 * y[1] / (std::sqrt(y[2].real()) + 1e-8));
}

}  // namespace

template <>
std::vector<Workload> map_workloads<WEFT_HAS_GPU_COMPILER != 0>() {
  using enum DType;
  return {
      {"add_f32", flat<64, 1, f32, f32, f32>, sum_reference, add_floats,
       "template <class T> T add_f32(T a, T b) { return a + b; }"},
      {"add_u8", flat<256, 1, u8, u8, u8>, sum_reference, add_bytes,
       "template <class T> T add_u8(T a, T b) { return a + b; }"},
      {"where_bf16", flat<128, 1, bf16, boolean, bf16, bf16>,
       [](const Number* x, Number* y) { y[0] = x[0] != 0.0 ? x[1] : x[2]; }, select,
       "template <class T> T where_bf16(bool condition, T a, T b) { return condition ? a : b; }"},
      {"add_mixed", flat<64, 1, f32, f32, bf16>, sum_reference, add_floats,
       "template <class T> T add_mixed(T a, T b) { return a + b; }"},
      {"gelu_bf16", flat<128, 1, bf16, bf16>, gelu_reference, gelu,
       R"(template <class T> T gelu_bf16(T x) {
            return x / 2 * (1 + tanh(T(0.7978845608028654) * (x + T(0.044715) * x * x * x)));
          })"},
      {"cast_fp8", flat<128, 1, e4m3fn, bf16>,
       [](const Number* x, Number* y) { y[0] = x[0] * 0.5; }, halve,
       "template <class T> T cast_fp8(T x) { return x * T(0.5); }"},
      {"mul_c64", flat<32, 1, c64, c64, c64>,
       [](const Number* x, Number* y) { y[0] = x[0] * x[1]; }, multiply,
       "template <class T> T mul_c64(T a, T b) { return a * b; }"},
      {"adam_f32", flat<32, 3, f32, f32, f32, f32, f32>, adam_reference, adam,
       R"(template <class T> void adam_f32(T p, T g, T m, T v, T& new_p, T& new_m, T& new_v) {
            new_m = T(0.9) * m + T(0.1) * g;
            new_v = T(0.999) * abs(v) + T(0.001) * g * g;
            new_p = p - T(1e-3) * new_m / (sqrt(new_v) + T(1e-8));
          })"},
  };
}

}  // namespace bench
