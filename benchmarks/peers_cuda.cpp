#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cub/version.cuh>
#include <map>
#include <stdexcept>
#include <utility>

#include "benchmarks/peers.hpp"

#if CUB_VERSION >= 200800
#include <cub/device/device_transform.cuh>
#endif

namespace bench {
namespace {

#if CUB_VERSION >= 200800
using Half = __nv_bfloat16;

template <class Output>
struct Add {
  template <class A, class B>
  __device__ Output operator()(A a, B b) const {
    return static_cast<Output>(a + static_cast<A>(b));
  }
};

struct Where {
  __device__ Half operator()(bool condition, Half a, Half b) const { return condition ? a : b; }
};

struct Gelu {
  __device__ Half operator()(Half x) const { return weft::gelu_tanh(static_cast<float>(x)); }
};

struct HalveToFp8 {
  __device__ __nv_fp8_e4m3 operator()(Half x) const {
    return __nv_fp8_e4m3(static_cast<float>(x) * 0.5F);
  }
};

struct Multiply {
  __device__ float2 operator()(float2 a, float2 b) const {
    return {(a.x * b.x) - (a.y * b.y), (a.x * b.y) + (a.y * b.x)};
  }
};

template <class... Inputs, std::size_t... Position>
cuda::std::tuple<const Inputs*...> pointers(const Operands& x,
                                            std::index_sequence<Position...> /*positions*/) {
  return {x.inputs[Position].data<const Inputs>()...};
}

template <class Function, class Output, class... Inputs>
void transform(const weft::Stream& stream, const Operands& x, const weft::Options& /*options*/) {
  const auto inputs = pointers<Inputs...>(x, std::index_sequence_for<Inputs...>{});
  const cudaError_t status =
      cub::DeviceTransform::Transform(inputs, x.outputs[0].data<Output>(), x.outputs[0].size(),
                                      Function{}, static_cast<cudaStream_t>(stream.native()));
  if (status != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(status));
  }
}
#endif

}  // namespace

Runner cub_runner(std::string_view workload) {
  using Byte = std::uint8_t;
  const std::map<std::string_view, Runner> runners = {
#if CUB_VERSION >= 200800
      {"add_f32", transform<Add<float>, float, float, float>},
      {"add_u8", transform<Add<Byte>, Byte, Byte, Byte>},
      {"where_bf16", transform<Where, Half, bool, Half, Half>},
      {"add_mixed", transform<Add<float>, float, float, Half>},
      {"gelu_bf16", transform<Gelu, Half, Half>},
      {"cast_fp8", transform<HalveToFp8, __nv_fp8_e4m3, Half>},
      {"mul_c64", transform<Multiply, float2, float2, float2>},
#endif
  };
  const auto found = runners.find(workload);
  return found == runners.end() ? nullptr : found->second;
}

}  // namespace bench
