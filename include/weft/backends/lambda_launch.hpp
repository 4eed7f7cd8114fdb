// The one call that weft makes into the vendor's runtime from the user's own translation unit.
#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#else
#include <cuda_runtime_api.h>
#endif

#include "weft/detail/lambda.hpp"

namespace weft::detail {

inline const char* launch_with_user_runtime(const void* kernel, Grid grid, void* stream,
                                            void** parameters) {
#ifdef __HIP__
  const hipError_t status = hipLaunchKernel(kernel, dim3(grid.blocks), dim3(grid.threads),
                                            parameters, 0, static_cast<hipStream_t>(stream));
  return status == hipSuccess ? nullptr : hipGetErrorString(status);
#else
  const cudaError_t status = cudaLaunchKernel(kernel, dim3(grid.blocks), dim3(grid.threads),
                                              parameters, 0, static_cast<cudaStream_t>(stream));
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
#endif
}

}  // namespace weft::detail
