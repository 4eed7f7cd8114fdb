// What lambdas and reducers share, since both are compiled with the user's program.
#pragma once

#include "core/support/errors.hpp"
#include "kernels/common/conversion_needs.hpp"

namespace weft::detail {

/// Wraps a pointer to an object that outlasts the call, so that nothing is allocated.
inline std::shared_ptr<const void> borrowed(const void* object) {
  return {std::shared_ptr<const void>(), object};
}

/// Refuses a call that a prebuilt function cannot take, whatever its operands' layouts. `noun` is
/// what the messages call the function, and `instead` is the class that takes source text.
inline void check_prebuilt_call(std::string_view name, std::string_view noun,
                                std::string_view instead, const Request& request,
                                const PrebuiltKernel& any_kernel, int outputs, int inputs,
                                bool inputs_follow_index) {
  if (any_kernel.launch == nullptr && request.device != nullptr && request.device->is_gpu()) {
    refuse(name,
           "the stream is on {}, but the function was built without a GPU compiler; move the call "
           "to a GPU source file, or use a {}",
           request.device->name(), instead);
  }
  if (request.inputs.size() != inputs) {
    refuse(name, "the {} takes {}{}, but the call has {}", noun, counted(inputs, "input"),
           inputs_follow_index ? " after the index" : "", request.inputs.size());
  }
  if (request.outputs.size() != outputs) {
    refuse(name, "the {} gives {}, but the call has {}", noun, counted(outputs, "output"),
           request.outputs.size());
  }
  if (request.options.compute_type) {
    refuse(name, "compute_type is for source text; a compiled {} computes in its parameters' types",
           noun);
  }
}

/// Takes a PrebuiltReducer or a PrebuiltLines.
Storages storages_of_reducer(const auto& reducer) {
  return {.served = std::span(reducer.general.dtypes, reducer.outputs + reducer.inputs),
          .declared = reducer.host.dtypes};
}

/// Returns the code of a prebuilt GPU kernel. A call that is being prepared loads it, and takes a
/// handle that spares each launch the search for it. A dependent launch takes none, since only the
/// launcher knows whether its kernel may start early.
inline KernelCode load_prebuilt(const Request& request, GpuLauncher launcher, const void* function,
                                bool is_dependent) {
  void* handle = nullptr;
  if (request.purpose == Purpose::prepare) {
    GpuRuntime::of(*request.device)
        .launch(request.device->index(), nullptr, {nullptr, launcher}, Grid{}, &handle);
  }
  return handle == nullptr || is_dependent ? KernelCode{nullptr, launcher, function}
                                           : KernelCode{handle, nullptr, function};
}

}  // namespace weft::detail
