// What lambdas and reducers share, since both are compiled with the user's program.
#pragma once

#include <string_view>

#include "weft/detail/lambda.hpp"

namespace weft::detail {

struct OperandCounts {
  int outputs;
  int inputs;
  bool follow_an_index;
};

/// `noun` is what the messages call the function. It also refuses a compute_type.
void check_counts(std::string_view call, std::string_view noun, OperandCounts declared,
                  OperandCounts given, const Options& options);

/// `instead` is the class that takes source text.
void check_runs_on(std::string_view call, std::string_view instead, const Device& device,
                   const PrebuiltKernel& kernel);

/// For an object that outlasts the call.
inline std::shared_ptr<const void> borrowed(const void* function) {
  return {std::shared_ptr<const void>(), function};
}

/// Returns a handle that spares each launch the runtime's search for the kernel, or null. A
/// dependent launch gets none, since only the launcher knows whether its kernel may start early.
const void* load_compiled(const Device& gpu, GpuLauncher launcher, bool is_dependent);

}  // namespace weft::detail
