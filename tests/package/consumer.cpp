// Runs source text and a lambda. A plain C++ compiler's lambda stays on the CPU.
#include <iostream>
#include <vector>
#include <weft/weft.hpp>

namespace {

bool runs_source_text(const weft::Device& device) {
  const weft::Tensor x = weft::Tensor::from(device, std::vector<float>{-2, 3});
  const weft::JitMap leaky(
      "leaky", "template <class T> T leaky(T v, T slope) { return v > 0 ? v : v * slope; }");
  leaky(weft::Stream(device), weft::out(x), weft::in(x, 0.25));
  return x.to_vector<float>() == std::vector<float>{-0.5, 3};
}

bool runs_a_lambda(const weft::Device& device) {
  const weft::Tensor x = weft::Tensor::from(device, std::vector<float>{-2, 3});
  weft::map(weft::Stream(device), weft::out(x), weft::in(x), [] WEFT_FN(float v) { return v * v; });
  return x.to_vector<float>() == std::vector<float>{4, 9};
}

}  // namespace

int main() try {
#if defined(__CUDACC__) || defined(__HIP__)
  const weft::Device for_lambdas = weft::Device::best();
#else
  const weft::Device for_lambdas = weft::Device::host();
#endif
  std::cout << weft::version() << ' ' << weft::backend();
  return runs_source_text(weft::Device::best()) && runs_a_lambda(for_lambdas) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
