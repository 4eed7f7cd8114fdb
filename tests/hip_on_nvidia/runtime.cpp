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

// They declare capture's calls only for nvcc, which cannot read fmt.
using hipGraph_t = cudaGraph_t;
using hipGraphNode_t = cudaGraphNode_t;
#define hipStreamCaptureStatus cudaStreamCaptureStatus
#define hipStreamCaptureStatusNone cudaStreamCaptureStatusNone
#define hipStreamCaptureMode cudaStreamCaptureMode
#define hipStreamCaptureModeRelaxed cudaStreamCaptureModeRelaxed

namespace {

hipError_t hipThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return hipCUDAErrorTohipError(cudaThreadExchangeStreamCaptureMode(mode));
}
hipError_t hipStreamIsCapturing(hipStream_t stream, cudaStreamCaptureStatus* status) {
  return hipCUDAErrorTohipError(cudaStreamIsCapturing(stream, status));
}
hipError_t hipStreamGetCaptureInfo_v2(hipStream_t stream, cudaStreamCaptureStatus* status,
                                      unsigned long long* id, hipGraph_t* graph,
                                      const hipGraphNode_t** /*nodes*/, size_t* /*count*/) {
  return hipCUDAErrorTohipError(cudaStreamGetCaptureInfo(stream, status, id, graph));
}

}  // namespace
#endif
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

// NOLINTBEGIN(bugprone-suspicious-include)
#include "backends/hip/api.cpp"
#include "backends/hip/runtime.cpp"
#include "backends/hip/workspaces.cpp"
// NOLINTEND(bugprone-suspicious-include)
