// AMD devices, through the HIP runtime. Written to the documentation of ROCm 5.7 to 7.
#include <algorithm>
#include <deque>
#include <vector>

#include "backends/gpu_runtime.hpp"
#include "backends/hip/api.hpp"
#include "backends/hip/backend.hpp"
#include "backends/hip/workspaces.hpp"
#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail {
namespace {

using hip::DeviceScope;
using hip::RelaxedCapture;

hipStream_t hip_stream(void* stream) {
  return static_cast<hipStream_t>(stream);
}

class HipRuntime final : public GpuRuntime {
 public:
  HipRuntime() {
    int count = 0;
    api_.check(api_.hipGetDeviceCount(&count), "find an AMD GPU and its driver");
    for (int index = 0; index < count; ++index) {
      gpus_.push_back(query(index));
      workspaces_.emplace_back(api_, gpus_.back().memory_bytes);
    }
  }

  int device_count() const override { return static_cast<int>(gpus_.size()); }
  const Target& target(int device) const override { return gpus_[device].target; }
  std::string name(int device) const override { return gpus_[device].name; }

  void* allocate(int device, std::size_t bytes) override {
    const DeviceScope scope(api_, device);
    const RelaxedCapture relaxed(api_);
    void* memory = nullptr;
    hipError_t status = api_.hipMalloc(&memory, bytes);
    if (!api_.succeeded(status) && workspaces_[device].free_idle_blocks()) {
      status = api_.hipMalloc(&memory, bytes);
    }
    api_.check(status, text_of("allocate {} bytes on {}{}", bytes, name(device),
                               status == hipErrorOutOfMemory ? ", which is out of memory" : ""));
    return memory;
  }

  void release(int device, void* memory) noexcept override {
    clean_up(device, [&] { api_.succeeded(api_.hipFree(memory)); });
  }
  void destroy_stream(int device, void* stream) noexcept override {
    clean_up(device, [&] {
      workspaces_[device].free_blocks_of(hip_stream(stream));
      api_.succeeded(api_.hipStreamDestroy(hip_stream(stream)));
    });
  }

  void* allocate_in_order(int device, void* stream, std::size_t bytes) override {
    const DeviceScope scope(api_, device);
    return workspaces_[device].take(hip_stream(stream), bytes);
  }
  void release_in_order(int device, void* /*stream*/, void* memory) noexcept override {
    clean_up(device, [&] { workspaces_[device].give_back(memory); });
  }

  void upload(int device, void* to, const void* from, std::size_t bytes) override {
    const DeviceScope scope(api_, device);
    api_.check(api_.hipMemcpy(to, from, bytes, hipMemcpyHostToDevice), "copy to the GPU");
    // The copy may still be in flight, and a non-blocking stream would not wait for it.
    wait(device, nullptr);
  }

  void download(int device, void* to, const void* from, std::size_t bytes) override {
    const DeviceScope scope(api_, device);
    api_.check(api_.hipDeviceSynchronize(), "wait for the GPU");
    api_.check(api_.hipMemcpy(to, from, bytes, hipMemcpyDeviceToHost), "copy from the GPU");
  }

  void copy(int device, void* stream, void* to, const void* from, std::size_t bytes) override {
    const DeviceScope scope(api_, device);
    api_.check(api_.hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, hip_stream(stream)),
               "copy memory");
  }

  void clear(int device, void* stream, void* memory, std::size_t bytes) override {
    const DeviceScope scope(api_, device);
    api_.check(api_.hipMemsetAsync(memory, 0, bytes, hip_stream(stream)), "clear memory");
  }

  bool can_reach(int device, u64 address) override {
    const DeviceScope scope(api_, device);
    // Memory that HIP does not know is an error before ROCm 6, and has no device pointer after.
    hipPointerAttribute_t attributes{};
    void* pointer = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
    if (!api_.succeeded(api_.hipPointerGetAttributes(&attributes, pointer))) {
      attributes.devicePointer = nullptr;
    }
    return attributes.devicePointer != nullptr || gpus_[device].reads_pageable_memory;
  }

  void* create_stream(int device) override {
    const DeviceScope scope(api_, device);
    hipStream_t stream = nullptr;
    api_.check(api_.hipStreamCreate(&stream), "create a stream");
    return stream;
  }

  void wait(int device, void* stream) override {
    const DeviceScope scope(api_, device);
    api_.check(api_.hipStreamSynchronize(hip_stream(stream)), "wait for the stream");
  }

  bool is_capturing(int device, void* stream) override {
    const DeviceScope scope(api_, device);
    hipStreamCaptureStatus status{};
    api_.check(api_.hipStreamIsCapturing(hip_stream(stream), &status), "query the stream");
    return status != hipStreamCaptureStatusNone;
  }

  /// A module belongs to the device that is current when it is loaded.
  std::shared_ptr<const void> load(int device, const Binary& binary, const char* symbol) override {
    const DeviceScope scope(api_, device);
    const RelaxedCapture relaxed(api_);
#ifdef __HIP_PLATFORM_NVIDIA__
    // There a thread gets its context lazily, and the module's calls do not ask for it.
    api_.check(api_.hipSetDevice(device), "open the GPU");
#endif
    hipModule_t module = nullptr;
    hipFunction_t kernel = nullptr;
    api_.check(api_.hipModuleLoadData(&module, binary.data()), "load a compiled kernel");
    api_.check(api_.hipModuleGetFunction(&kernel, module, symbol), "find a compiled kernel");
    return handle_for(kernel, [this, device, module] {
      clean_up(device, [&] { api_.succeeded(api_.hipModuleUnload(module)); });
    });
  }

  void launch(int device, void* stream, const KernelCode& code, Grid grid,
              void** parameters) override {
    const DeviceScope scope(api_, device);
    grid.dependent = false;
    if (code.launcher != nullptr) {
      check_lambda_launch(device, code.launcher(grid, stream, parameters));
      return;
    }
    // The default stream cannot be captured.
    if (stream != nullptr && is_capturing(device, stream)) {
      note_captured(code.loaded);
    }
    api_.check(api_.hipModuleLaunchKernel(
                   static_cast<hipFunction_t>(const_cast<void*>(code.loaded)), grid.blocks, 1, 1,
                   grid.threads, 1, 1, grid.shared_bytes, hip_stream(stream), parameters, nullptr),
               "launch a kernel");
  }

 private:
  struct Gpu {
    std::string name;
    Target target;
    std::size_t memory_bytes;
    bool reads_pageable_memory;
  };

  /// This fails only after a fault or at exit, when there is nothing left to give back.
  template <class Action>
  void clean_up(int device, Action action) noexcept {
    try {
      const DeviceScope scope(api_, device);
      const RelaxedCapture relaxed(api_);
      action();
    } catch (const BackendError&) {
      return;
    }
  }

  Gpu query(int index) const {
    hipDeviceProp_t properties{};
    api_.check(api_.hipGetDeviceProperties(&properties, index), "query a GPU");
#ifdef __HIP_PLATFORM_NVIDIA__
    Target target = Target::parse(text_of("sm_{}{}", properties.major, properties.minor));
    // HIP's launch has no clusters, and no way to ask for more shared memory.
    target.shared_bytes = Target{}.shared_bytes;
    target.cluster_blocks = 1;
#else
    // One that is newer than weft's table still runs, on the default tuning.
    Target target = hip::parse_target(properties.gcnArchName)
                        .value_or(Target{Vendor::amd, properties.gcnArchName, 1, 1, {}});
    target.shared_bytes =
        std::min(target.shared_bytes, static_cast<int>(properties.sharedMemPerBlock));
#endif
    target.wave_size = properties.warpSize;
    // HIP counts the compute units of RDNA, whose waves have 32 lanes, in pairs.
    const bool counts_pairs = target.vendor == Vendor::amd && target.wave_size == 32;
    target.compute_units = properties.multiProcessorCount * (counts_pairs ? 2 : 1);
    return {text_of("GPU {} ({})", index, properties.name), target, properties.totalGlobalMem,
            properties.pageableMemoryAccess != 0};
  }

  const hip::Api& api_ = hip::Api::get();
  std::vector<Gpu> gpus_;
  std::deque<hip::Workspaces> workspaces_;
};

}  // namespace

Runtime& gpu_runtime() {
  static auto* const runtime = new HipRuntime;
  return *runtime;
}

}  // namespace weft::detail
