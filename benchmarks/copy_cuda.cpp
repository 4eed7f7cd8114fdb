#include <cuda_runtime_api.h>

#include <stdexcept>

#include "benchmarks/timing.hpp"

void bench::gpu_copy(const weft::Stream& stream, void* to, const void* from, std::size_t bytes) {
  const cudaError_t status = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice,
                                             static_cast<cudaStream_t>(stream.native()));
  if (status != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(status));
  }
}
