// AMD devices, through the HIP runtime. Written to the documentation of ROCm 5.7 to 7.
#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "backends/gpu_runtime.hpp"
#include "backends/hip/backend.hpp"
#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail {
namespace {

void check_hip(hipError_t status, std::string_view action) {
  if (status != hipSuccess) {
    // HIP also keeps the error, where the caller's own next check would find it.
    static_cast<void>(hipGetLastError());
    throw BackendError(text_of("cannot {}: {} (HIP error {})", action, hipGetErrorString(status),
                               static_cast<int>(status)));
  }
}

/// Makes a device current, and puts the caller's back.
class DeviceScope : Pinned {
 public:
  explicit DeviceScope(int device) {
    check_hip(hipGetDevice(&previous_), "read the current GPU");
    changed_ = previous_ != device;
    if (changed_) {
      check_hip(hipSetDevice(device), "make the GPU current");
    }
  }
  ~DeviceScope() {
    if (changed_) {
      static_cast<void>(hipSetDevice(previous_));
    }
  }

 private:
  int previous_ = 0;
  bool changed_ = false;
};

/// Allows one-time set-up while some stream is being captured into a graph.
class RelaxedCapture : Pinned {
 public:
  RelaxedCapture() { exchange(); }
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() { static_cast<void>(hipThreadExchangeStreamCaptureMode(&mode_)); }

  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

hipStream_t hip_stream(void* stream) {
  return static_cast<hipStream_t>(stream);
}

class HipRuntime final : public GpuRuntime {
 public:
  HipRuntime() {
    int count = 0;
    check_hip(hipGetDeviceCount(&count), "find an AMD GPU and its driver");
    for (int index = 0; index < count; ++index) {
      gpus_.push_back(query(index));
      pools_.emplace_back();
    }
  }

  int device_count() const override { return static_cast<int>(gpus_.size()); }
  const Target& target(int device) const override { return gpus_[device].target; }
  std::string name(int device) const override { return gpus_[device].name; }

  void* allocate(int device, std::size_t bytes) override {
    const DeviceScope scope(device);
    const RelaxedCapture relaxed;
    void* memory = nullptr;
    const hipError_t status = hipMalloc(&memory, bytes);
    check_hip(status, text_of("allocate {} bytes on {}{}", bytes, name(device),
                              status == hipErrorOutOfMemory ? ", which is out of memory" : ""));
    return memory;
  }

  // Both find their own device. They fail only after a fault or at exit.
  void release(int /*device*/, void* memory) noexcept override {
    const RelaxedCapture relaxed;
    static_cast<void>(hipFree(memory));
  }
  void destroy_stream(int /*device*/, void* stream) noexcept override {
    static_cast<void>(hipStreamDestroy(hip_stream(stream)));
  }

  void* allocate_in_order(int device, void* stream, std::size_t bytes) override {
    const DeviceScope scope(device);
    const RelaxedCapture relaxed;
    Pool& pool = pools_[device];
    std::call_once(pool.is_made, [&] { pool.handle = make_pool(device); });
    void* memory = nullptr;
    check_hip(hipMallocFromPoolAsync(&memory, bytes, pool.handle, hip_stream(stream)),
              "allocate a workspace");
    return memory;
  }

  void release_in_order(int device, void* stream, void* memory) noexcept override {
    try {
      const DeviceScope scope(device);
      const RelaxedCapture relaxed;
      check_hip(hipFreeAsync(memory, hip_stream(stream)), "release a workspace");
    } catch (const BackendError&) {
      return;
    }
  }

  void upload(int device, void* to, const void* from, std::size_t bytes) override {
    const DeviceScope scope(device);
    check_hip(hipMemcpy(to, from, bytes, hipMemcpyHostToDevice), "copy to the GPU");
    // The copy may still be in flight, and a non-blocking stream would not wait for it.
    wait(device, nullptr);
  }

  void download(int device, void* to, const void* from, std::size_t bytes) override {
    const DeviceScope scope(device);
    check_hip(hipDeviceSynchronize(), "wait for the GPU");
    check_hip(hipMemcpy(to, from, bytes, hipMemcpyDeviceToHost), "copy from the GPU");
  }

  void clear(int device, void* stream, void* memory, std::size_t bytes) override {
    const DeviceScope scope(device);
    check_hip(hipMemsetAsync(memory, 0, bytes, hip_stream(stream)), "clear memory");
  }

  bool can_reach(int device, u64 address) override {
    const DeviceScope scope(device);
    // Memory that HIP does not know is an error before ROCm 6, and has no device pointer after.
    hipPointerAttribute_t attributes{};
    void* pointer = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
    if (hipPointerGetAttributes(&attributes, pointer) != hipSuccess) {
      static_cast<void>(hipGetLastError());
      attributes.devicePointer = nullptr;
    }
    return attributes.devicePointer != nullptr || gpus_[device].reads_pageable_memory;
  }

  void* create_stream(int device) override {
    const DeviceScope scope(device);
    hipStream_t stream = nullptr;
    check_hip(hipStreamCreate(&stream), "create a stream");
    return stream;
  }

  void wait(int device, void* stream) override {
    const DeviceScope scope(device);
    check_hip(hipStreamSynchronize(hip_stream(stream)), "wait for the stream");
  }

  bool is_capturing(int device, void* stream) override {
    const DeviceScope scope(device);
    hipStreamCaptureStatus status{};
    check_hip(hipStreamIsCapturing(hip_stream(stream), &status), "query the stream");
    return status != hipStreamCaptureStatusNone;
  }

  /// A module belongs to the device that is current when it is loaded.
  std::shared_ptr<const void> load(int device, const Binary& binary) override {
    const DeviceScope scope(device);
    const RelaxedCapture relaxed;
#ifdef __HIP_PLATFORM_NVIDIA__
    // There a thread gets its context lazily, and the module's calls do not ask for it.
    check_hip(hipSetDevice(device), "open the GPU");
#endif
    hipModule_t module = nullptr;
    hipFunction_t kernel = nullptr;
    check_hip(hipModuleLoadData(&module, binary.data()), "load a compiled kernel");
    check_hip(hipModuleGetFunction(&kernel, module, kernel_symbol), "find a compiled kernel");
    return handle_for(kernel, [module] {
      const RelaxedCapture relaxed_again;
      static_cast<void>(hipModuleUnload(module));
    });
  }

  void launch(int device, void* stream, const KernelCode& code, Grid grid,
              void** parameters) override {
    const DeviceScope scope(device);
    grid.dependent = false;
    if (code.launcher != nullptr) {
      check_lambda_launch(device, code.launcher(grid, stream, parameters));
      return;
    }
    // The default stream cannot be captured.
    if (stream != nullptr && is_capturing(device, stream)) {
      note_captured(code.loaded);
    }
    check_hip(hipModuleLaunchKernel(static_cast<hipFunction_t>(const_cast<void*>(code.loaded)),
                                    grid.blocks, 1, 1, grid.threads, 1, 1, grid.shared_bytes,
                                    hip_stream(stream), parameters, nullptr),
              "launch a kernel");
  }

 private:
  struct Gpu {
    std::string name;
    Target target;
    bool reads_pageable_memory;
  };

  struct Pool {
    std::once_flag is_made;
    hipMemPool_t handle = nullptr;
  };

  /// The default pool gives its memory back at each wait, and this one keeps it.
  static hipMemPool_t make_pool(int device) {
    constexpr const char* action = "create a pool for workspace (Options::workspace needs none)";
    hipMemPoolProps properties{};
    properties.allocType = hipMemAllocationTypePinned;
    properties.location.type = hipMemLocationTypeDevice;
    properties.location.id = device;
    hipMemPool_t pool = nullptr;
    std::uint64_t keep_all = ~std::uint64_t{0};
    check_hip(hipMemPoolCreate(&pool, &properties), action);
    check_hip(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &keep_all), action);
    return pool;
  }

  static Gpu query(int index) {
    hipDeviceProp_t properties{};
    check_hip(hipGetDeviceProperties(&properties, index), "query a GPU");
#ifdef __HIP_PLATFORM_NVIDIA__
    Target target = Target::parse(text_of("sm_{}{}", properties.major, properties.minor));
    // HIP's launch has no clusters, and no way to ask for more shared memory.
    target.shared_bytes = Target{}.shared_bytes;
    target.cluster_blocks = 1;
#else
    // One that is newer than weft's table still runs, on the default tuning.
    Target target = hip::parse_target(properties.gcnArchName)
                        .value_or(Target{Vendor::amd, properties.gcnArchName, 1, 1, {}});
#endif
    target.wave_size = properties.warpSize;
    target.compute_units = properties.multiProcessorCount;
    return {text_of("GPU {} ({})", index, properties.name), target,
            properties.pageableMemoryAccess != 0};
  }

  std::vector<Gpu> gpus_;
  std::deque<Pool> pools_;
};

}  // namespace

Runtime& gpu_runtime() {
  static auto* const runtime = new HipRuntime;
  return *runtime;
}

}  // namespace weft::detail
