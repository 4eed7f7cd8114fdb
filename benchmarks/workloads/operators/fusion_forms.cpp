// Each map and reduction of the suite, written as a Fusion.
#include <map>

#include "benchmarks/workloads/workload.hpp"

namespace bench {

weft::Fusion fusion_form(const Workload& workload, const weft::Axes& axes) {
  using weft::Fusion;
  using Value = const weft::Value&;
  switch (workload.statistic) {
    case Statistic::sum:
      return Fusion([axes](std::span<const weft::Value> x) {
        return sum(x.size() == 1 ? x[0] : x[0] * x[1], axes);
      });
    case Statistic::argmax:
      return Fusion([axes](Value x) { return argmax(x, axes); });
    case Statistic::var_mean:
      return Fusion([axes](Value x) { return std::pair{var(x, axes), mean(x, axes)}; });
    default:
      break;
  }
  const Fusion add([](Value a, Value b) { return a + b; });
  const Fusion multiply([](Value a, Value b) { return a * b; });
  const Fusion copy([](Value x) { return x; });
  const Fusion rotate([](Value a, Value b, Value cosine, Value sine) {
    return std::pair{(a * cosine) - (b * sine), (b * cosine) + (a * sine)};
  });
  const Fusion adam([](Value p, Value g, Value old_m, Value old_v) {
    Value m = (0.9 * old_m) + (0.1 * g);
    Value v = (0.999 * abs(old_v)) + (0.001 * g * g);
    return std::tuple{p - (1e-3 * m / (sqrt(v) + 1e-8)), m, v};
  });
  const std::map<std::string, Fusion> maps = {
      {"add_f32", add},
      {"add_u8", add},
      {"where_bf16", Fusion([](Value flag, Value a, Value b) { return where(flag, a, b); })},
      {"add_mixed", add},
      {"gelu_bf16", Fusion([](Value x) { return gelu_tanh(x); })},
      {"cast_fp8", Fusion([](Value x) { return x * 0.5; })},
      {"mul_c64", multiply},
      {"adam_f32", adam},
      {"bias_add", add},
      {"row_scale", multiply},
      {"channel_affine", Fusion([](Value x, Value gain, Value bias) { return (x * gain) + bias; })},
      {"swiglu_halves", Fusion([](Value gate, Value up) { return silu(gate) * up; })},
      {"misaligned_add", add},
      {"odd_rows_bias", add},
      {"transposed_add", add},
      {"nchw_to_nhwc", copy},
      {"split_heads", copy},
      {"image_to_chw", Fusion([](Value x) { return x * (1. / 255); })},
      {"rope_halves", rotate},
      {"rope_interleaved", rotate},
      {"stencil_f32",
       Fusion([](Value a, Value b, Value c, Value d) { return 0.25 * (a + b + c + d); })},
  };
  return maps.at(workload.name);
}

}  // namespace bench
