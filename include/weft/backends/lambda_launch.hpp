// The one call that weft makes into the vendor's runtime from the user's own translation unit.
#pragma once

#include <cuda_runtime_api.h>

#include "weft/detail/lambda.hpp"

namespace weft::detail {

inline const char* launch_with_user_runtime(const void* kernel, Grid grid, void* stream,
                                            void** parameters) {
  const cudaError_t status = cudaLaunchKernel(kernel, dim3(grid.blocks), dim3(grid.threads),
                                              parameters, 0, static_cast<cudaStream_t>(stream));
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

}  // namespace weft::detail
