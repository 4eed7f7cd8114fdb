// weft's HIP runtime on HIP's NVIDIA platform, with what ROCm 5's headers need to meet CUDA 12
// or 13.
#include <cuda.h>
#include <cuda_runtime_api.h>

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): the vendors' names.
#define __HIP_PLATFORM_NVIDIA__
#include <hip/hip_version.h>

#if HIP_VERSION_MAJOR < 6
// The headers wrap calls that CUDA has since dropped or changed. weft makes none of them.
#define WEFT_UNSUPPORTED(...) cudaErrorNotSupported
#define cudaBindTexture WEFT_UNSUPPORTED
#define cudaBindTexture2D WEFT_UNSUPPORTED
#define cudaGetTextureAlignmentOffset WEFT_UNSUPPORTED

#if CUDA_VERSION >= 13000
#define cudaLaunchCooperativeKernelMultiDevice WEFT_UNSUPPORTED
#define cudaMemAdvise WEFT_UNSUPPORTED
#define cudaMemPrefetchAsync WEFT_UNSUPPORTED
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrCooperativeLaunch
#undef cuCtxCreate
#define cuCtxCreate(...) CUDA_ERROR_NOT_SUPPORTED

struct PropertiesWithDroppedFields : cudaDeviceProp {
  int clockRate = 0;
  int computeMode = 0;
  int cooperativeMultiDeviceLaunch = 0;
  int kernelExecTimeoutEnabled = 0;
  int memoryClockRate = 0;
};
#define cudaDeviceProp PropertiesWithDroppedFields
#endif

#include <hip/hip_runtime_api.h>

// They declare capture's calls only for nvcc, which cannot read fmt, and lack the pools' names.
#define hipStreamCaptureStatus cudaStreamCaptureStatus
#define hipStreamCaptureStatusNone cudaStreamCaptureStatusNone
#define hipStreamCaptureMode cudaStreamCaptureMode
#define hipStreamCaptureModeRelaxed cudaStreamCaptureModeRelaxed
#define hipThreadExchangeStreamCaptureMode cudaThreadExchangeStreamCaptureMode
#define hipMemAllocationTypePinned cudaMemAllocationTypePinned
#define hipMemLocationTypeDevice cudaMemLocationTypeDevice
#define hipMemPoolAttrReleaseThreshold cudaMemPoolAttrReleaseThreshold
#define hipStreamIsCapturing(...) hipCUDAErrorTohipError(cudaStreamIsCapturing(__VA_ARGS__))
#endif
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

#include "backends/hip/runtime.cpp"  // NOLINT(bugprone-suspicious-include)
