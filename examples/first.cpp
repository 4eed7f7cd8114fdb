// The README's example. A test keeps the two the same.
#include <cstdio>
#include <vector>
#include <weft/weft.hpp>

// NOLINTNEXTLINE(bugprone-exception-escape): an error may as well end this program.
int main() {
  using weft::in, weft::out;
  const weft::Device device = weft::Device::best();
  const weft::Stream stream(device);
  const auto x = weft::Tensor::from(device, std::vector<float>{-4, -3, 2, 1}, {2, 2});
  const auto bias = weft::Tensor::from(device, std::vector<weft::bf16>{2, 4}, {2});
  const weft::Tensor y(device, weft::DType::f32, {2, 2});

  weft::map(stream, out(y), in(x, bias), [] WEFT_FN(float v, float b) { return v + b; });
  const weft::JitMap leaky("f", "template <class T> T f(T v, T k) { return v > 0 ? v : v * k; }");
  leaky(stream, out(y), in(y, 0.25));

  const weft::Tensor sums(device, weft::DType::f32, {2});
  weft::reduce(stream, out(sums), in(y), weft::axes(-1), weft::Sum<float>{});

  for (const float value : y.to_vector<float>()) {
    std::printf("%g ", value);  // -0.5 1 4 5
  }
  std::printf("\n%g %g\n", sums.to_vector<float>()[0], sums.to_vector<float>()[1]);  // 0.5 9
}
