#include "api/compiled_function.hpp"

#include "backends/gpu_runtime.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {

void check_counts(std::string_view call, std::string_view noun, OperandCounts declared,
                  OperandCounts given, const Options& options) {
  if (given.inputs != declared.inputs) {
    refuse(call, "the {} takes {}{}, but the call has {}", noun, counted(declared.inputs, "input"),
           declared.follow_an_index ? " after the index" : "", given.inputs);
  }
  if (given.outputs != declared.outputs) {
    refuse(call, "the {} gives {}, but the call has {}", noun, counted(declared.outputs, "output"),
           given.outputs);
  }
  if (options.compute_type) {
    refuse(call, "compute_type is for source text; a compiled {} computes in its parameters' types",
           noun);
  }
}

void check_runs_on(std::string_view call, std::string_view instead, const Device& device,
                   const PrebuiltKernel& kernel) {
  if (kernel.launch == nullptr && device.is_gpu()) {
    refuse(call,
           "the stream is on {}, but the function was built without a GPU compiler; move the call "
           "to a GPU source file, or use a {}",
           device.name(), instead);
  }
}

const void* load_compiled(const Device& gpu, GpuLauncher launcher, bool is_dependent) {
  void* handle = nullptr;
  GpuRuntime::of(gpu).launch(gpu.index(), nullptr, {nullptr, launcher}, Grid{}, &handle);
  return is_dependent ? nullptr : handle;
}

}  // namespace weft::detail
