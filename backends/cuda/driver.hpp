// The CUDA driver, opened at first use. weft links no CUDA library, so a program starts anywhere.
#pragma once

#include <cuda.h>

#include <string_view>

// cuda.h renames some of these to their versioned symbols, here and at each use alike.
// clang-format off
#define WEFT_FOR_DRIVER_CALLS(X)                                                                   \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) X(cuDeviceGetCount)        \
  X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain)            \
  X(cuCtxGetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxSynchronize) X(cuMemAlloc)      \
  X(cuMemFree) X(cuMemcpyHtoD) X(cuMemcpyDtoH) X(cuPointerGetAttribute) X(cuStreamCreate)          \
  X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamIsCapturing)                                 \
  X(cuThreadExchangeStreamCaptureMode) X(cuLibraryLoadData) X(cuLibraryGetKernel)                  \
  X(cuKernelGetFunction) X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuMemPoolCreate)                  \
  X(cuMemPoolSetAttribute) X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync) X(cuKernelSetAttribute) \
  X(cuCtxGetId) X(cuOccupancyMaxPotentialClusterSize) X(cuLibraryUnload) X(cuMemsetD8Async)        \
  X(cuCtxGetDevice) X(cuMemcpyAsync)
// clang-format on

namespace weft::detail::cuda {

struct Driver {
  /// Opens and starts the driver.
  Driver();

  void check(CUresult status, std::string_view action) const {
    if (status != CUDA_SUCCESS) {
      fail(status, action);
    }
  }
  [[noreturn]] void fail(CUresult status, std::string_view action) const;

// NOLINTNEXTLINE(bugprone-macro-parentheses): the second `name` is a declarator.
#define WEFT_DECLARE(name) decltype(&::name) name = nullptr;
  WEFT_FOR_DRIVER_CALLS(WEFT_DECLARE)
#undef WEFT_DECLARE

  /// Whether the stream is in a green context, which has only a share of its GPU. A default stream
  /// is in the current context.
  bool is_green(CUstream stream) const {
    void* green = nullptr;
    return green_context_of_ != nullptr && green_context_of_(stream, &green) == CUDA_SUCCESS &&
           green != nullptr;
  }

 private:
  /// Is null before CUDA 12.4, which added green contexts.
  CUresult (*green_context_of_)(CUstream, void**) = nullptr;
};

}  // namespace weft::detail::cuda
