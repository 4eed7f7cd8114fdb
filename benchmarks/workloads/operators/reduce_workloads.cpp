#include <cstdint>

#include "benchmarks/workloads/workload.hpp"

namespace bench {
namespace {

using weft::Dims;
using weft::DType;
using weft::in;
using weft::out;

struct Dot {
  static WEFT_FN float identity() { return 0; }
  static WEFT_FN float map(float a, float b) { return a * b; }
  static WEFT_FN float combine(float a, float b) { return a + b; }
  static WEFT_FN float finish(float total, long long /*count*/) { return total; }
};

constexpr const char* dot_source = R"(template <class T> struct dot_bf16 {
  T identity() const { return 0; }
  T map(T a, T b) const { return a * b; }
  T combine(T a, T b) const { return a + b; }
  T finish(T total, long long) const { return total; }
};)";

template <DType... Inputs>
Operands whole(Buffers& buffers, bool odd) {
  const Dims shape = {(std::int64_t{128} << 20) - (odd ? 1021 : 0)};
  return {{buffers.output(DType::f32, {})}, {buffers.random(Inputs, shape)...}, weft::axes(0)};
}

template <DType Input, DType Output, int Rows, int Columns, int Axis>
Operands matrix(Buffers& buffers, bool odd) {
  const Dims shape = {Rows - (odd ? 3 : 0), Columns + (odd ? 1 : 0)};
  return {{buffers.output(Output, {shape[1 - Axis]})},
          {buffers.random(Input, shape)},
          weft::axes(Axis)};
}

Operands channels(Buffers& buffers, bool odd) {
  const Dims shape = odd ? Dims{127, 251, 55, 59} : Dims{128, 256, 56, 56};
  return {{buffers.output(DType::bf16, {shape[1]}), buffers.output(DType::bf16, {shape[1]})},
          {buffers.random(DType::bf16, shape)},
          weft::axes(0, 2, 3)};
}

template <class Reducer>
void reduce_with(const weft::Stream& stream, const Operands& x, const weft::Options& options) {
  weft::reduce(stream, out(x.outputs), in(x.inputs), x.axes, Reducer{}, options);
}

}  // namespace

// nvcc leaves a struct's members visible to the CPU's vectoriser, so one compile serves both.
std::vector<Workload> reduce_workloads() {
  using enum DType;
  const Runner sum = reduce_with<weft::Sum<float>>;
  constexpr int many = 16 << 20;
  return {
      {"sum_all", whole<f32>, nullptr, sum, "sum", Statistic::sum},
      {"dot_bf16", whole<bf16, bf16>, nullptr, reduce_with<Dot>, dot_source, Statistic::sum},
      {"sum_rows", matrix<bf16, bf16, 32768, 4096, 1>, nullptr, sum, "sum", Statistic::sum},
      {"sum_columns", matrix<bf16, bf16, 32768, 4096, 0>, nullptr, sum, "sum", Statistic::sum},
      {"sum_short_rows", matrix<f32, f32, many, 6, 1>, nullptr, sum, "sum", Statistic::sum},
      {"sum_narrow_columns", matrix<f32, f32, many, 6, 0>, nullptr, sum, "sum", Statistic::sum},
      {"argmax_vocab", matrix<bf16, i64, 1024, 128256, 1>, nullptr,
       reduce_with<weft::ArgMax<float>>, "argmax", Statistic::argmax},
      {"var_mean_channels", channels, nullptr, reduce_with<weft::VarMean<float>>, "var_mean",
       Statistic::var_mean},
  };
}

}  // namespace bench
