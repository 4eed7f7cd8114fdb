#include <iostream>
#include <vector>
#include <weft/weft.hpp>

int main() try {
  const weft::Device device = weft::Device::best();
  const weft::Tensor x = weft::Tensor::from(device, std::vector<float>{-2, 3});
  const weft::JitMap leaky(
      "leaky", "template <class T> T leaky(T v, T slope) { return v > 0 ? v : v * slope; }");
  leaky(weft::Stream(device), weft::out(x), weft::in(x, 0.25));
  return x.to_vector<float>() == std::vector<float>{-0.5, 3} ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
