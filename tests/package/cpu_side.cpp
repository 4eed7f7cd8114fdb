#include <iostream>
#include <vector>

#include "both_sides.hpp"

namespace {

bool doubles(MapOfTwice map, const weft::Device& device) {
  const weft::Tensor x = weft::Tensor::from(device, std::vector<float>{1, 2});
  map(weft::Stream(device), weft::out(x), weft::in(x), {}, {});
  return x.to_vector<float>() == std::vector<float>{2, 4};
}

}  // namespace

int main() try {
  const MapOfTwice from_plain_source = weft::map;
  const bool right = from_plain_source != map_from_gpu_source() &&
                     doubles(from_plain_source, weft::Device::host()) &&
                     doubles(map_from_gpu_source(), weft::Device::best());
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
