// A user's shared library that holds weft. It is built with hidden symbols, as plugins are.
#include <vector>
#include <weft/weft.hpp>

extern "C" __attribute__((visibility("default"))) float plugin_sum() {
  const weft::Device cpu = weft::Device::host();
  const weft::Tensor x = weft::Tensor::from(cpu, std::vector<float>{1, 2});
  const weft::Tensor total(cpu, weft::DType::f32, {1});
  const weft::Fusion sum([](weft::Value value) { return weft::sum(value, weft::axes(0)); });
  sum(weft::Stream(cpu), weft::out(total), weft::in(x));
  return total.to_vector<float>().front();
}
