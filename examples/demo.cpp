// A leaky ReLU with a bias, over a large matrix on the best device: once compiled with the program
// and once from source text.
#include <cstdio>
#include <exception>
#include <functional>
#include <vector>
#include <weft/weft.hpp>

#include "support/timing.hpp"

namespace {

using weft::in;
using weft::out;

constexpr int rows = 16384;
constexpr int columns = 4096;

struct Leaky {
  WEFT_FN float operator()(float x, float bias, float slope) const {
    const float sum = x + bias;
    return sum * (sum > 0 ? 1 : slope);
  }
};

constexpr const char* leaky_source = R"(
  template <class T> T leaky(T x, T bias, T slope) {
    const T sum = x + bias;
    return sum * (sum > 0 ? 1 : slope);
  })";

std::vector<float> sawtooth(std::size_t count, int period) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = static_cast<float>(i % period) - (static_cast<float>(period) / 2);
  }
  return values;
}

bool run() {
  const weft::Device device = weft::Device::best();
  const weft::Stream stream(device);
  const std::vector<float> x_values = sawtooth(std::size_t{rows} * columns, 1009);
  const std::vector<float> bias_values = sawtooth(columns, 13);
  const weft::Tensor x = weft::Tensor::from(device, x_values, {rows, columns});
  const weft::Tensor bias = weft::Tensor::from(device, bias_values, {columns});
  const float slope = 0.125F;

  std::vector<float> expected(x_values.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const float sum = x_values[i] + bias_values[i % columns];
    expected[i] = sum > 0 ? sum : sum / 8;
  }

  const weft::JitMap leaky("leaky", leaky_source);
  const weft::Tensor y(device, weft::DType::f32, {rows, columns});
  const weft::Tensor z(device, weft::DType::f32, {rows, columns});
  const weft::Plan plan = leaky.plan(device.target(), out(z), in(x, bias, slope));
  std::printf("Running on %s.\n\n%s\n", device.name().c_str(), plan.explain().c_str());

  const examples::CopyBaseline baseline(stream, plan.bytes_moved());
  const auto report = [&](const char* form, const weft::Tensor& result,
                          const std::function<void()>& call) {
    const examples::Timing timing = baseline.time(call);
    const bool right = result.to_vector<float>() == expected;
    std::printf("%-12s result %s, %.0f us a call, %.2f of copy speed\n", form,
                right ? "correct" : "WRONG", timing.work, timing.share());
    return right;
  };
  return report("functor:", y, [&] { weft::map(stream, out(y), in(x, bias, slope), Leaky{}); }) &&
         report("source text:", z, [&] { leaky(stream, out(z), in(x, bias, slope)); });
}

}  // namespace

int main() try { return run() ? 0 : 1; } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
