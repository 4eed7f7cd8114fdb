// NVIDIA devices, through their primary contexts: those that the CUDA runtime uses too.

#include <array>
#include <atomic>
#include <deque>
#include <mutex>

#include "backends/cuda/backend.hpp"
#include "backends/cuda/driver.hpp"
#include "backends/gpu_runtime.hpp"
#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail {
namespace {

using cuda::Driver;

constexpr int portable_cluster_blocks = 8;
constexpr int first_version_with_large_arguments = 12010;

struct Gpu {
  CUdevice handle = 0;
  std::string name;
  Target target;
  bool reads_pageable_memory = false;
  bool has_dependent_launch = false;
  /// Retained at first use, since a context takes device memory.
  std::atomic<CUcontext> context{nullptr};
  std::once_flag has_pool;
  CUmemoryPool pool = nullptr;
};

/// A green context of the device usually stays current, so that a default stream is the one that
/// has the caller's other work.
enum class Green : u8 { stays, is_replaced };

/// Makes a device current, and puts the caller's back.
class ContextScope : Pinned {
 public:
  ContextScope(const Driver& driver, Gpu& gpu, Green green = Green::stays) : driver_(driver) {
    CUcontext wanted = gpu.context.load(std::memory_order_acquire);
    // A reset of the device leaves the handle with no context until it is retained again.
    unsigned long long id = 0;
    if (wanted == nullptr || driver.cuCtxGetId(wanted, &id) != CUDA_SUCCESS) {
      driver.check(driver.cuDevicePrimaryCtxRetain(&wanted, gpu.handle), "open the GPU");
      gpu.context.store(wanted, std::memory_order_release);
    }
    CUcontext current = nullptr;
    driver.check(driver.cuCtxGetCurrent(&current), "read the current context");
    pushed_ = current != wanted &&
              (current == nullptr || green == Green::is_replaced || !is_green_context_of(gpu));
    if (pushed_) {
      driver.check(driver.cuCtxPushCurrent(wanted), "make the GPU current");
    }
  }
  ~ContextScope() {
    if (pushed_) {
      CUcontext popped = nullptr;
      driver_.cuCtxPopCurrent(&popped);
    }
  }

 private:
  bool is_green_context_of(const Gpu& gpu) const {
    CUdevice device = 0;
    return driver_.is_green(CU_STREAM_LEGACY) && driver_.cuCtxGetDevice(&device) == CUDA_SUCCESS &&
           device == gpu.handle;
  }

  const Driver& driver_;
  bool pushed_ = false;
};

/// Allows one-time set-up while some stream is being captured into a graph.
class RelaxedCapture : Pinned {
 public:
  explicit RelaxedCapture(const Driver& driver) : driver_(driver) { exchange(); }
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() { driver_.cuThreadExchangeStreamCaptureMode(&mode_); }

  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Null is spelled out, or a lambda built with per-thread default streams would read it otherwise.
CUstream handle_of(void* stream) {
  return stream == nullptr ? CU_STREAM_LEGACY : static_cast<CUstream>(stream);
}

class CudaRuntime final : public GpuRuntime {
 public:
  CudaRuntime() {
    int count = 0;
    driver_.check(driver_.cuDeviceGetCount(&count), "count the GPUs");
    for (int index = 0; index < count; ++index) {
      query(gpus_.emplace_back(), index);
    }
  }

  int device_count() const override { return static_cast<int>(gpus_.size()); }
  const Target& target(int device) const override { return gpus_[device].target; }
  std::string name(int device) const override { return gpus_[device].name; }

  void* allocate(int device, std::size_t bytes) override {
    const ContextScope scope(driver_, gpus_[device]);
    const RelaxedCapture relaxed(driver_);
    CUdeviceptr memory = 0;
    driver_.check(driver_.cuMemAlloc(&memory, bytes),
                  text_of("allocate {} bytes on {}", bytes, name(device)));
    return reinterpret_cast<void*>(memory);  // NOLINT(performance-no-int-to-ptr)
  }

  void release(int device, void* memory) noexcept override {
    clean_up(device, [&] { driver_.cuMemFree(reinterpret_cast<CUdeviceptr>(memory)); });
  }
  void destroy_stream(int device, void* stream) noexcept override {
    clean_up(device, [&] { driver_.cuStreamDestroy(static_cast<CUstream>(stream)); });
  }

  void copy(int device, void* stream, void* to, const void* from, std::size_t bytes) override {
    const ContextScope scope(driver_, gpus_[device]);
    driver_.check(
        driver_.cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(to),
                              reinterpret_cast<CUdeviceptr>(from), bytes, handle_of(stream)),
        "copy memory");
  }

  void clear(int device, void* stream, void* memory, std::size_t bytes) override {
    const ContextScope scope(driver_, gpus_[device]);
    driver_.check(
        driver_.cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(memory), 0, bytes, handle_of(stream)),
        "clear memory");
  }

  void* allocate_in_order(int device, void* stream, std::size_t bytes) override {
    Gpu& gpu = gpus_[device];
    const ContextScope scope(driver_, gpu);
    const RelaxedCapture relaxed(driver_);
    std::call_once(gpu.has_pool, [&] { gpu.pool = make_pool(device); });
    CUdeviceptr memory = 0;
    driver_.check(driver_.cuMemAllocFromPoolAsync(&memory, bytes, gpu.pool, handle_of(stream)),
                  "allocate a workspace");
    return reinterpret_cast<void*>(memory);  // NOLINT(performance-no-int-to-ptr)
  }

  void release_in_order(int device, void* stream, void* memory) noexcept override {
    clean_up(device, [&] {
      driver_.cuMemFreeAsync(reinterpret_cast<CUdeviceptr>(memory), handle_of(stream));
    });
  }

  void upload(int device, void* to, const void* from, std::size_t bytes) override {
    const ContextScope scope(driver_, gpus_[device]);
    driver_.check(driver_.cuMemcpyHtoD(reinterpret_cast<CUdeviceptr>(to), from, bytes),
                  "copy to the GPU");
    // The copy may still be in flight, and a non-blocking stream would not wait for it.
    wait(device, nullptr);
  }

  void download(int device, void* to, const void* from, std::size_t bytes) override {
    // Only a wait in the primary context includes the work of every green one.
    const ContextScope scope(driver_, gpus_[device], Green::is_replaced);
    driver_.check(driver_.cuCtxSynchronize(), "wait for the GPU");
    driver_.check(driver_.cuMemcpyDtoH(to, reinterpret_cast<CUdeviceptr>(from), bytes),
                  "copy from the GPU");
  }

  bool can_reach(int device, u64 address) override {
    const ContextScope scope(driver_, gpus_[device]);
    CUdeviceptr mapped = 0;
    if (driver_.cuPointerGetAttribute(&mapped, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address) ==
        CUDA_SUCCESS) {
      return true;
    }
    CUmemorytype type{};
    const bool pageable = driver_.cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                                        address) != CUDA_SUCCESS;
    return pageable && gpus_[device].reads_pageable_memory;
  }

  void* create_stream(int device) override {
    const ContextScope scope(driver_, gpus_[device]);
    CUstream stream = nullptr;
    driver_.check(driver_.cuStreamCreate(&stream, CU_STREAM_DEFAULT), "create a stream");
    return stream;
  }

  void wait(int device, void* stream) override {
    const ContextScope scope(driver_, gpus_[device]);
    driver_.check(driver_.cuStreamSynchronize(handle_of(stream)), "wait for the stream");
  }

  bool is_capturing(int device, void* stream) override {
    const ContextScope scope(driver_, gpus_[device]);
    return is_being_captured(stream);
  }

  std::shared_ptr<const void> load(int device, const Binary& binary, const char* symbol) override {
    const ContextScope scope(driver_, gpus_[device]);
    const RelaxedCapture relaxed(driver_);
    CUlibrary library = nullptr;
    CUkernel kernel = nullptr;
    driver_.check(driver_.cuLibraryLoadData(&library, binary.data(), nullptr, nullptr, 0, nullptr,
                                            nullptr, 0),
                  "load a compiled kernel");
    driver_.check(driver_.cuLibraryGetKernel(&kernel, library, symbol), "find a compiled kernel");
    // Loading is lazy, and would otherwise cost, or fail, at the first launch.
    CUfunction function = nullptr;
    driver_.check(driver_.cuKernelGetFunction(&function, kernel), "load a compiled kernel");
    return handle_for(kernel, [this, device, library] {
      clean_up(device, [&] { driver_.cuLibraryUnload(library); });
    });
  }

  int allow_largest_blocks(int device, const void* loaded, int threads) override {
    Gpu& gpu = gpus_[device];
    const ContextScope scope(driver_, gpu, Green::is_replaced);
    const RelaxedCapture relaxed(driver_);
    auto* const kernel = static_cast<CUkernel>(const_cast<void*>(loaded));
    const auto set = [&](CUfunction_attribute attribute, int value) {
      driver_.check(driver_.cuKernelSetAttribute(attribute, value, kernel, gpu.handle),
                    "set a kernel's limits");
    };
    set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, gpu.target.shared_bytes);
    if (gpu.target.cluster_blocks == 1) {
      return 1;
    }
    if (gpu.target.cluster_blocks > portable_cluster_blocks) {
      set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    }
    CUfunction function = nullptr;
    driver_.check(driver_.cuKernelGetFunction(&function, kernel), "load a compiled kernel");
    return largest_cluster(gpu, nullptr, function, threads);
  }

  int cluster_blocks_on(int device, void* stream, const void* loaded, int threads) override {
    Gpu& gpu = gpus_[device];
    const ContextScope scope(driver_, gpu);
    if (!driver_.is_green(handle_of(stream))) {
      return gpu.target.cluster_blocks;
    }
    const RelaxedCapture relaxed(driver_);
    // The kernel's handle belongs to no context, so the driver answers for the stream's.
    return largest_cluster(gpu, handle_of(stream),
                           static_cast<CUfunction>(const_cast<void*>(loaded)), threads);
  }

  void launch(int device, void* stream, const KernelCode& code, Grid grid,
              void** parameters) override {
    const ContextScope scope(driver_, gpus_[device]);
    // Starting early saves a small kernel 0.3 us on an H100. A lambda's kernel may have been built
    // for a GPU that cannot wait for the one before it.
    constexpr u32 few_blocks = 1024;
    const bool gains = code.function == nullptr && grid.blocks <= few_blocks;
    grid.dependent = (grid.dependent || gains) && gpus_[device].has_dependent_launch;
    if (code.launcher != nullptr) {
      check_lambda_launch(device, code.launcher(grid, handle_of(stream), parameters));
      return;
    }
    // The default stream cannot be captured.
    if (stream != nullptr && is_being_captured(stream)) {
      note_captured(code.loaded);
    }
    auto* const function = static_cast<CUfunction>(const_cast<void*>(code.loaded));
    driver_.check(
        grid.dependent || grid.cluster_blocks > 1
            ? launch_with_attributes(function, grid, handle_of(stream), parameters)
            : driver_.cuLaunchKernel(function, grid.blocks, 1, 1, grid.threads, 1, 1,
                                     grid.shared_bytes, handle_of(stream), parameters, nullptr),
        "launch a kernel");
  }

 private:
  /// The stream's device must be current.
  bool is_being_captured(void* stream) const {
    CUstreamCaptureStatus status{};
    driver_.check(driver_.cuStreamIsCapturing(handle_of(stream), &status), "query the stream");
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  int largest_cluster(const Gpu& gpu, CUstream stream, CUfunction function, int threads) const {
    CUlaunchConfig config{};
    config.gridDimX = gpu.target.cluster_blocks;
    config.blockDimX = threads;
    config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
    config.sharedMemBytes = gpu.target.shared_bytes;
    config.hStream = stream;
    int blocks = 1;
    driver_.check(driver_.cuOccupancyMaxPotentialClusterSize(&blocks, function, &config),
                  "query the size of a cluster");
    return std::max(blocks, 1);
  }

  /// This fails only after a fault or at exit, when there is nothing left to give back.
  template <class Action>
  void clean_up(int device, Action action) noexcept {
    try {
      const ContextScope scope(driver_, gpus_[device]);
      const RelaxedCapture relaxed(driver_);
      action();
    } catch (const BackendError&) {
      return;
    }
  }

  /// The default pool gives its memory back at each wait. This one keeps it, and never makes one
  /// stream wait for another's.
  CUmemoryPool make_pool(int device) const {
    constexpr const char* action = "create a pool for workspace (Options::workspace needs none)";
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = device;
    CUmemoryPool pool = nullptr;
    cuuint64_t keep_all = ~cuuint64_t{0};
    int never = 0;
    driver_.check(driver_.cuMemPoolCreate(&pool, &properties), action);
    driver_.check(driver_.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all),
                  action);
    driver_.check(driver_.cuMemPoolSetAttribute(
                      pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &never),
                  action);
    return pool;
  }

  CUresult launch_with_attributes(CUfunction kernel, Grid grid, CUstream stream,
                                  void** parameters) const {
    std::array<CUlaunchAttribute, 2> attributes{};
    CUlaunchConfig config{grid.blocks,       1, 1, grid.threads, 1, 1, grid.shared_bytes, stream,
                          attributes.data(), 0};
    if (grid.dependent) {
      CUlaunchAttribute& attribute = attributes.at(config.numAttrs++);
      attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
      attribute.value.programmaticStreamSerializationAllowed = 1;
    }
    if (grid.cluster_blocks > 1) {
      CUlaunchAttribute& attribute = attributes.at(config.numAttrs++);
      attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
      attribute.value.clusterDim = {grid.cluster_blocks, 1, 1};
    }
    return driver_.cuLaunchKernelEx(&config, kernel, parameters, nullptr);
  }

  void query(Gpu& gpu, int index) const {
    driver_.check(driver_.cuDeviceGet(&gpu.handle, index), "query a GPU");
    const auto attribute = [&](CUdevice_attribute which) {
      int value = 0;
      driver_.check(driver_.cuDeviceGetAttribute(&value, which, gpu.handle), "query a GPU");
      return value;
    };
    std::array<char, 256> model{};
    driver_.check(driver_.cuDeviceGetName(model.data(), model.size(), gpu.handle), "query a GPU");
    gpu.name = text_of("GPU {} ({})", index, model.data());

    const std::string architecture =
        text_of("sm_{}{}", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    gpu.target =
        cuda::parse_target(architecture).value_or(Target{Vendor::nvidia, architecture, 1, 1, {}});
    gpu.target.wave_size = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    const int units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    // A cluster lies within one of at most 8 groups of SMs, and a smaller part has smaller groups.
    // Each kernel is asked too, once it is loaded.
    if (units < gpu.target.compute_units) {
      gpu.target.cluster_blocks =
          std::min(gpu.target.cluster_blocks, units >= 64 ? portable_cluster_blocks : 1);
    }
    gpu.target.compute_units = units;
    int driver_version = 0;
    driver_.cuDriverGetVersion(&driver_version);
    if (driver_version < first_version_with_large_arguments) {
      gpu.target.argument_bytes = max_argument_bytes;
    }
    gpu.reads_pageable_memory = attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0;
    gpu.has_dependent_launch = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 9;
  }

  Driver driver_;
  std::deque<Gpu> gpus_;
};

}  // namespace

Runtime& gpu_runtime() {
  static auto* const runtime = new CudaRuntime;
  return *runtime;
}

}  // namespace weft::detail
