#include <hip/hip_runtime_api.h>

#include <stdexcept>

#include "benchmarks/timing.hpp"

void bench::gpu_copy(const weft::Stream& stream, void* to, const void* from, std::size_t bytes) {
  const hipError_t status = hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice,
                                           static_cast<hipStream_t>(stream.native()));
  if (status != hipSuccess) {
    throw std::runtime_error(hipGetErrorString(status));
  }
}
