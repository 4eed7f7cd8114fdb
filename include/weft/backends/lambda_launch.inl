// The calls that weft makes into the vendor's runtime from the user's own translation unit.
#pragma once

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#elif defined(__CUDACC__)
#include <cuda_runtime_api.h>
#endif

#include "weft/detail/lambda.hpp"

// The list of architectures is in rising order, and the same in the host's pass and the GPU's.
#if defined(__NVCC__) && CUDART_VERSION >= 12010
#define WEFT_ARGUMENT_BYTES \
  (first_of(__CUDA_ARCH_LIST__) >= 700 ? large_argument_bytes : max_argument_bytes)
#endif

namespace weft::detail {

/// This is not a std::array, whose deduced `int` nvcc may misspell after other libraries' headers.
constexpr int first_of(int first, auto... /*rest*/) {
  return first;
}

#if defined(__HIP__)
/// Launches or loads `kernel`, as a GpuLauncher does.
template <class... Parameters>
const char* launch_with_user_runtime(void (*kernel)(Parameters...), Grid grid, void* stream,
                                     void** parameters) {
  const auto* address = reinterpret_cast<const void*>(kernel);
  hipFuncAttributes attributes;
  const hipError_t status =
      grid.blocks == 0 ? hipFuncGetAttributes(&attributes, address)
                       : hipLaunchKernel(address, dim3(grid.blocks), dim3(grid.threads), parameters,
                                         grid.shared_bytes, static_cast<hipStream_t>(stream));
  return status == hipSuccess ? nullptr : hipGetErrorString(status);
}
#elif defined(__CUDACC__)
/// A kernel that was built for an older GPU lacks the wait, and must not be started early.
struct DependentLaunchCheck {
  int device = -1;
  bool kernel_waits = false;

  bool passes(const void* kernel) {
    int current = 0;
    if (cudaGetDevice(&current) == cudaSuccess && current != device) {
      cudaFuncAttributes attributes;
      device = current;
      kernel_waits =
          cudaFuncGetAttributes(&attributes, kernel) == cudaSuccess && attributes.ptxVersion >= 90;
    }
    return kernel_waits && current == device;
  }
};

inline cudaError_t load_kernel(const void* kernel, [[maybe_unused]] void*& handle) {
  cudaFuncAttributes attributes;
  const cudaError_t status = cudaFuncGetAttributes(&attributes, kernel);
#if CUDART_VERSION >= 12010
  cudaKernel_t found = nullptr;
  if (status == cudaSuccess && cudaGetKernel(&found, kernel) == cudaSuccess) {
    handle = found;
  }
#endif
  return status;
}

inline cudaError_t launch_dependent(const void* kernel, Grid grid, cudaStream_t stream,
                                    void** parameters) {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{
      dim3(grid.blocks), dim3(grid.threads), grid.shared_bytes, stream, &attribute, 1};
  return cudaLaunchKernelExC(&config, kernel, parameters);
}

/// Launches or loads `kernel`, as a GpuLauncher does.
template <class... Parameters>
const char* launch_with_user_runtime(void (*kernel)(Parameters...), Grid grid, void* stream,
                                     void** parameters) {
  static thread_local DependentLaunchCheck check;
  const auto* address = reinterpret_cast<const void*>(kernel);
  auto* const native = static_cast<cudaStream_t>(stream);
  cudaError_t status = cudaSuccess;
  if (grid.blocks == 0) {
    status = load_kernel(address, parameters[0]);
  } else if (grid.dependent && check.passes(address)) {
    status = launch_dependent(address, grid, native, parameters);
  } else {
    status = cudaLaunchKernel(address, dim3(grid.blocks), dim3(grid.threads), parameters,
                              grid.shared_bytes, native);
  }
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
#endif

}  // namespace weft::detail
