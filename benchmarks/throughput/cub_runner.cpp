#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cub/device/device_reduce.cuh>
#include <cub/version.cuh>
#include <map>
#include <stdexcept>
#include <utility>

#include "benchmarks/throughput/cub_runner.hpp"

#if CUB_VERSION >= 200800
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_transform.cuh>
#endif

namespace bench {
namespace {

void check_cub(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(status));
  }
}

/// Calls `reduce(memory, bytes)` with more temporary storage than CUB asks for.
template <class Reduce>
void with_storage(const weft::Stream& stream, Reduce reduce) {
  static const auto* const storage = new weft::Tensor(stream.device(), weft::DType::u8, {1 << 20});
  std::size_t bytes = storage->size();
  check_cub(reduce(storage->data(), bytes));
}

void sum_all(const weft::Stream& stream, const Operands& x, const weft::Options& /*options*/) {
  with_storage(stream, [&](void* memory, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(memory, bytes, x.inputs[0].data<const float>(),
                                  x.outputs[0].data<float>(), static_cast<int>(x.inputs[0].size()),
                                  static_cast<cudaStream_t>(stream.native()));
  });
}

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
  check_cub(cub::DeviceTransform::Transform(inputs, x.outputs[0].data<Output>(),
                                            x.outputs[0].size(), Function{},
                                            static_cast<cudaStream_t>(stream.native())));
}

struct ProductAt {
  const Half* a;
  const Half* b;

  __device__ float operator()(int i) const {
    return static_cast<float>(a[i]) * static_cast<float>(b[i]);
  }
};

void dot(const weft::Stream& stream, const Operands& x, const weft::Options& /*options*/) {
  const ProductAt product{x.inputs[0].data<const Half>(), x.inputs[1].data<const Half>()};
  with_storage(stream, [&](void* memory, std::size_t& bytes) {
    return cub::DeviceReduce::TransformReduce(
        memory, bytes, thrust::counting_iterator<int>(0), x.outputs[0].data<float>(),
        static_cast<int>(x.inputs[0].size()), Add<float>{}, product, 0.F,
        static_cast<cudaStream_t>(stream.native()));
  });
}
#endif

}  // namespace

Runner cub_runner(std::string_view workload) {
  using Byte = std::uint8_t;
  const std::map<std::string_view, Runner> runners = {
      {"sum_all", sum_all},
#if CUB_VERSION >= 200800
      {"dot_bf16", dot},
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
