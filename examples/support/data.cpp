#include "data.hpp"

#include "gpu.hpp"

namespace examples {

void fill_with_random_floats(const weft::View& on_host, std::uint64_t seed) {
  const weft::Stream stream(weft::Device::host());
  const weft::View flat = on_host.reshape({on_host.size()});
  weft::map_indexed(stream, weft::out(flat), weft::in(), [=](std::uint64_t index) {
    // The sum of three uniform numbers, of 21 bits each, is close to a normal one.
    const std::uint64_t bits = random_bits(seed, index);
    constexpr std::uint64_t third = (1 << 21) - 1;
    const auto sum = static_cast<int>((bits & third) + ((bits >> 21) & third) + (bits >> 43));
    return (static_cast<float>(sum) * 0x1p-20F) - 3;
  });
}

weft::Tensor to_device(const weft::Stream& stream, const weft::Tensor& on_host) {
  if (!stream.device().is_gpu()) {
    return on_host;
  }
  const weft::Tensor tensor(stream.device(), on_host.dtype(), on_host.shape());
  gpu_upload(stream, tensor.data(), on_host.data(), bytes_in(tensor));
  return tensor;
}

void poison(const weft::Stream& stream, const weft::Tensor& tensor) {
  static const weft::JitMap fill("poison", "template <class T> T poison() { return 255; }");
  fill(stream, weft::out(weft::View(tensor.data(), weft::DType::u8, {bytes_in(tensor)})),
       weft::in());
  stream.wait();
}

}  // namespace examples
