// The HIP runtime, opened at first use. weft links no part of ROCm, so a program starts anywhere,
// and shares the copy that a framework has loaded.
#pragma once

#include <hip/hip_runtime_api.h>

#include <string_view>

#include "core/support/pinned.hpp"

// Each call is listed with its parameters, since C++ overloads some of them. HIP's header renames
// others to their versioned symbols, here and at each use alike.
// clang-format off
#define WEFT_FOR_HIP_CALLS(X)                                                                     \
  X(hipGetLastError, void) X(hipRuntimeGetVersion, int*) X(hipGetDeviceCount, int*)               \
  X(hipGetDevice, int*) X(hipSetDevice, int) X(hipGetDeviceProperties, hipDeviceProp_t*, int)     \
  X(hipDeviceSynchronize, void) X(hipMalloc, void**, size_t) X(hipFree, void*)                    \
  X(hipMemcpy, void*, const void*, size_t, hipMemcpyKind)                                         \
  X(hipMemcpyAsync, void*, const void*, size_t, hipMemcpyKind, hipStream_t)                       \
  X(hipMemsetAsync, void*, int, size_t, hipStream_t)                                              \
  X(hipPointerGetAttributes, hipPointerAttribute_t*, const void*)                                 \
  X(hipStreamCreate, hipStream_t*) X(hipStreamDestroy, hipStream_t)                               \
  X(hipStreamSynchronize, hipStream_t) X(hipStreamWaitEvent, hipStream_t, hipEvent_t, unsigned)   \
  X(hipStreamIsCapturing, hipStream_t, hipStreamCaptureStatus*)                                   \
  X(hipStreamGetCaptureInfo_v2, hipStream_t, hipStreamCaptureStatus*, unsigned long long*,        \
    hipGraph_t*, const hipGraphNode_t**, size_t*)                                                 \
  X(hipThreadExchangeStreamCaptureMode, hipStreamCaptureMode*)                                    \
  X(hipEventCreateWithFlags, hipEvent_t*, unsigned) X(hipEventRecord, hipEvent_t, hipStream_t)    \
  X(hipEventDestroy, hipEvent_t) X(hipModuleLoadData, hipModule_t*, const void*)                  \
  X(hipModuleGetFunction, hipFunction_t*, hipModule_t, const char*)                               \
  X(hipModuleUnload, hipModule_t)                                                                 \
  X(hipModuleLaunchKernel, hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned,       \
    unsigned, unsigned, hipStream_t, void**, void**)
// clang-format on

namespace weft::detail::hip {

struct Api {
  /// Returns the one set of calls, and throws a BackendError if there is no runtime.
  static const Api& get();

  void check(hipError_t status, std::string_view action) const {
    if (status != hipSuccess) {
      fail(status, action);
    }
  }
  [[noreturn]] void fail(hipError_t status, std::string_view action) const;

  /// HIP keeps each error, where the caller's own next check would find it. This takes it away.
  bool succeeded(hipError_t status) const {
    if (status != hipSuccess) {
      static_cast<void>(hipGetLastError());
    }
    return status == hipSuccess;
  }

// The cast makes the compiler check the parameters against HIP's header.
// NOLINTBEGIN(bugprone-macro-parentheses): the second `name` is a declarator.
#define WEFT_DECLARE_CALL(name, ...) \
  decltype(static_cast<hipError_t (*)(__VA_ARGS__)>(&::name)) name = nullptr;
  // NOLINTEND(bugprone-macro-parentheses)
  WEFT_FOR_HIP_CALLS(WEFT_DECLARE_CALL)
#undef WEFT_DECLARE_CALL
  const char* (*error_text)(hipError_t) = nullptr;

  /// These are hipUserObjectCreate and hipGraphRetainUserObject, by which a graph tells of its end.
  /// They are null before HIP 6.3, which told of it while the graph's executable could still run.
  hipError_t (*create_user_object)(void** object, void* data, void (*end)(void*), unsigned count,
                                   unsigned flags) = nullptr;
  hipError_t (*give_user_object)(hipGraph_t graph, void* object, unsigned count,
                                 unsigned flags) = nullptr;
};

/// Makes a device current, and puts the caller's back.
class DeviceScope : Pinned {
 public:
  DeviceScope(const Api& api, int device) : api_(api) {
    api.check(api.hipGetDevice(&previous_), "read the current GPU");
    changed_ = previous_ != device;
    if (changed_) {
      api.check(api.hipSetDevice(device), "make the GPU current");
    }
  }
  ~DeviceScope() {
    if (changed_) {
      api_.succeeded(api_.hipSetDevice(previous_));
    }
  }

 private:
  const Api& api_;
  int previous_ = 0;
  bool changed_ = false;
};

/// Allows one-time set-up while some stream is being captured into a graph.
class RelaxedCapture : Pinned {
 public:
  explicit RelaxedCapture(const Api& api) : api_(api) { exchange(); }
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() { api_.succeeded(api_.hipThreadExchangeStreamCaptureMode(&mode_)); }

  const Api& api_;
  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

}  // namespace weft::detail::hip
