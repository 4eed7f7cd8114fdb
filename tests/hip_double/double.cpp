#include "tests/hip_double/double.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name):
// the names are HIP's, and those of the parameters change between its releases.
struct ihipGraph {
  unsigned long long id = 0;
  bool is_spoilt = false;
  std::vector<std::function<void()>> at_end;
};
struct ihipStream_t {
  int device = 0;
  /// Is set while the stream is being captured.
  ihipGraph* graph = nullptr;
};
struct ihipEvent_t {
  int device = 0;
  /// The capture in which it was last recorded, or 0.
  unsigned long long capture = 0;
};
struct ihipModuleSymbol_t {
  int device = 0;
};
struct ihipModule_t {
  ihipModuleSymbol_t kernel;
};

namespace {

struct Allocation {
  int device;
  std::vector<std::byte> bytes;
};

struct Machine {
  std::array<hip_double::Tally, 2> tallies;
  std::map<const void*, Allocation> allocations;
  std::set<hipStream_t> streams;
  std::vector<std::string> broken_rules;
  unsigned long long captures = 0;
};

// weft frees memory and modules as the process ends, so this is never destroyed.
Machine& machine() {
  static auto* const one = new Machine;
  return *one;
}

thread_local int current_device = 0;
thread_local hipError_t last_error = hipSuccess;
thread_local hipStreamCaptureMode capture_mode = hipStreamCaptureModeGlobal;

hipError_t fail(hipError_t status) {
  return last_error = status;
}

/// Any error during a capture spoils its graph.
hipError_t forbid(const char* call, const char* when, hipError_t status = hipErrorInvalidValue) {
  machine().broken_rules.push_back(std::string(call) + " " + when);
  for (hipStream_t stream : machine().streams) {
    if (stream->graph != nullptr) {
      stream->graph->is_spoilt = true;
    }
  }
  return fail(status);
}

bool is_any_capturing() {
  return std::ranges::any_of(machine().streams,
                             [](hipStream_t stream) { return stream->graph != nullptr; });
}

/// A thread must relax its mode before it makes a call that is not ordered on a stream.
hipError_t check_set_up(const char* call) {
  return is_any_capturing() && capture_mode != hipStreamCaptureModeRelaxed
             ? forbid(call, "during a capture", hipErrorStreamCaptureUnsupported)
             : hipSuccess;
}

hipError_t check_stream(const char* call, hipStream_t stream) {
  if (stream == nullptr) {
    return is_any_capturing() ? forbid(call, "on the default stream during a capture",
                                       hipErrorStreamCaptureImplicit)
                              : hipSuccess;
  }
  if (!machine().streams.contains(stream)) {
    return forbid(call, "on a stream that does not exist");
  }
  return stream->device == current_device ? hipSuccess : forbid(call, "on another GPU's stream");
}

unsigned long long capture_of(hipStream_t stream) {
  return stream != nullptr && stream->graph != nullptr ? stream->graph->id : 0;
}

}  // namespace

hip_double::Tally hip_double::tally_of(int device) {
  return machine().tallies.at(device);
}

std::vector<std::string> hip_double::take_broken_rules() {
  return std::exchange(machine().broken_rules, {});
}

#define RETURN_IF_FAILED(call)                                  \
  if (const hipError_t failure = (call); failure != hipSuccess) \
  return failure

hipError_t hipGetLastError() {
  return std::exchange(last_error, hipSuccess);
}
const char* hipGetErrorString(hipError_t status) {
  return status == hipErrorOutOfMemory ? "out of memory" : "the double refused";
}
hipError_t hipRuntimeGetVersion(int* version) {
  *version = 70'100'000;
  return hipSuccess;
}

hipError_t hipGetDeviceCount(int* count) {
  *count = 2;
  return hipSuccess;
}
hipError_t hipGetDevice(int* device) {
  *device = current_device;
  return hipSuccess;
}
hipError_t hipSetDevice(int device) {
  if (device != 0 && device != 1) {
    return forbid(__func__, "with no such GPU");
  }
  current_device = device;
  return hipSuccess;
}
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  *properties = {};
  const std::string_view name = device == 0 ? "gfx942:sramecc+:xnack-" : "gfx1100";
  name.copy(properties->name, name.size());
  name.copy(properties->gcnArchName, name.size());
  properties->warpSize = device == 0 ? 64 : 32;
  properties->multiProcessorCount = device == 0 ? 304 : 48;
  properties->sharedMemPerBlock = 64 << 10;
  properties->totalGlobalMem = hip_double::gpu_bytes;
  return hipSuccess;
}
hipError_t hipDeviceSynchronize() {
  return check_stream(__func__, nullptr);
}

hipError_t hipMalloc(void** memory, size_t bytes) {
  RETURN_IF_FAILED(check_set_up(__func__));
  hip_double::Tally& tally = machine().tallies.at(current_device);
  if (bytes > hip_double::gpu_bytes - tally.allocated_bytes) {
    return fail(hipErrorOutOfMemory);
  }
  Allocation made{current_device, std::vector<std::byte>(bytes)};
  *memory = made.bytes.data();
  machine().allocations.emplace(*memory, std::move(made));
  tally.allocated_bytes += bytes;
  return hipSuccess;
}
hipError_t hipFree(void* memory) {
  RETURN_IF_FAILED(check_set_up(__func__));
  const auto freed = machine().allocations.extract(memory);
  if (freed.empty()) {
    return forbid(__func__, "of memory that is not allocated");
  }
  machine().tallies.at(freed.mapped().device).allocated_bytes -= freed.mapped().bytes.size();
  return hipSuccess;
}
hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind /*kind*/) {
  RETURN_IF_FAILED(check_stream(__func__, nullptr));
  std::memcpy(to, from, bytes);
  return hipSuccess;
}
hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind /*kind*/,
                          hipStream_t stream) {
  RETURN_IF_FAILED(check_stream(__func__, stream));
  std::memcpy(to, from, bytes);
  return hipSuccess;
}
hipError_t hipMemsetAsync(void* memory, int byte, size_t bytes, hipStream_t stream) {
  RETURN_IF_FAILED(check_stream(__func__, stream));
  std::memset(memory, byte, bytes);
  return hipSuccess;
}
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* memory) {
  *attributes = {};
  if (machine().allocations.contains(memory)) {
    attributes->devicePointer = const_cast<void*>(memory);
  }
  return hipSuccess;
}

hipError_t hipStreamCreate(hipStream_t* stream) {
  *stream = new ihipStream_t{current_device};
  machine().streams.insert(*stream);
  return hipSuccess;
}
hipError_t hipStreamDestroy(hipStream_t stream) {
  if (machine().streams.erase(stream) == 0) {
    return forbid(__func__, "of a stream that does not exist");
  }
  delete stream;
  return hipSuccess;
}
hipError_t hipStreamSynchronize(hipStream_t stream) {
  RETURN_IF_FAILED(check_stream(__func__, stream));
  return capture_of(stream) == 0 ? hipSuccess : forbid(__func__, "of a stream that is captured");
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned /*flags*/) {
  *event = new ihipEvent_t{current_device};
  return hipSuccess;
}
hipError_t hipEventDestroy(hipEvent_t event) {
  delete event;
  return hipSuccess;
}
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  RETURN_IF_FAILED(check_stream(__func__, stream));
  event->capture = capture_of(stream);
  return event->device == current_device ? hipSuccess : forbid(__func__, "of another GPU's event");
}
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  RETURN_IF_FAILED(check_stream(__func__, stream));
  return event->capture == capture_of(stream)
             ? hipSuccess
             : forbid(__func__, "across the edge of a capture", hipErrorStreamCaptureIsolation);
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return hipSuccess;
}
hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
  stream->graph = new ihipGraph;
  stream->graph->id = ++machine().captures;
  return hipSuccess;
}
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  *graph = std::exchange(stream->graph, nullptr);
  return (*graph)->is_spoilt ? fail(hipErrorStreamCaptureInvalidated) : hipSuccess;
}
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  RETURN_IF_FAILED(check_stream(__func__, stream));
  *status = capture_of(stream) == 0 ? hipStreamCaptureStatusNone : hipStreamCaptureStatusActive;
  return hipSuccess;
}
hipError_t hipStreamGetCaptureInfo_v2(hipStream_t stream, hipStreamCaptureStatus* status,
                                      unsigned long long* id, hipGraph_t* graph,
                                      const hipGraphNode_t** /*nodes*/, size_t* /*count*/) {
  RETURN_IF_FAILED(hipStreamIsCapturing(stream, status));
  *id = capture_of(stream);
  *graph = *id == 0 ? nullptr : stream->graph;
  return hipSuccess;
}
hipError_t hipGraphDestroy(hipGraph_t graph) {
  for (const auto& end : graph->at_end) {
    end();
  }
  delete graph;
  return hipSuccess;
}

// Older headers lack the types of these two, so only their symbols are HIP's.
// NOLINTBEGIN(misc-use-internal-linkage)
hipError_t create_user_object(void** object, void* data,
                              void (*end)(void*)) asm("hipUserObjectCreate");
hipError_t give_user_object(hipGraph_t graph, void* object) asm("hipGraphRetainUserObject");
// NOLINTEND(misc-use-internal-linkage)

hipError_t create_user_object(void** object, void* data, void (*end)(void*)) {
  *object = new std::function<void()>([=] { end(data); });
  return hipSuccess;
}
hipError_t give_user_object(hipGraph_t graph, void* object) {
  const std::unique_ptr<std::function<void()>> end(static_cast<std::function<void()>*>(object));
  graph->at_end.push_back(*end);
  return hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* /*image*/) {
  RETURN_IF_FAILED(check_set_up(__func__));
  *module = new ihipModule_t{{current_device}};
  return hipSuccess;
}
hipError_t hipModuleGetFunction(hipFunction_t* kernel, hipModule_t module, const char* /*name*/) {
  *kernel = &module->kernel;
  return hipSuccess;
}
hipError_t hipModuleUnload(hipModule_t module) {
  RETURN_IF_FAILED(check_set_up(__func__));
  delete module;
  return hipSuccess;
}
hipError_t hipModuleLaunchKernel(hipFunction_t kernel, unsigned blocks, unsigned /*blocks_y*/,
                                 unsigned /*blocks_z*/, unsigned threads, unsigned /*threads_y*/,
                                 unsigned /*threads_z*/, unsigned shared_bytes, hipStream_t stream,
                                 void** /*parameters*/, void** /*extra*/) {
  RETURN_IF_FAILED(check_stream(__func__, stream));
  if (kernel->device != current_device) {
    return forbid(__func__, "of a kernel that another GPU loaded");
  }
  const unsigned long long all_threads = 1ULL * blocks * threads;
  if (all_threads == 0 || all_threads >> 32 != 0 || threads > 1024 || shared_bytes > 64 << 10) {
    return forbid(__func__, "beyond the GPU's limits");
  }
  ++machine().tallies.at(current_device).launches;
  return hipSuccess;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
