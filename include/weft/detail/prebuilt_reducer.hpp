// What the library is told of a reducer that was compiled with the user's program.
#pragma once

#include <algorithm>

#include "weft/axes.hpp"
#include "weft/detail/lambda.hpp"
#include "weft/device/reduce/arguments.hpp"
#include "weft/device/reduce/loops.hpp"

namespace weft::detail {

/// Sizes a reduction's vectors from its inputs' dtypes alone, which batch_invariant relies on.
class InputBytes {
 public:
  /// For an input whose dtype is one of several.
  constexpr void add(int narrowest, int widest) {
    narrowest_ = std::min(narrowest_, narrowest);
    widest_ = std::max(widest_, widest);
    total_ += widest;
  }

  /// Gives the narrowest input one full access, as far as registers allow.
  constexpr int vector(bool across) const {
    constexpr int most_accumulators = 8;
    int length = std::min(widest_access / narrowest_, across ? most_accumulators : widest_access);
    while (length > 1 && (length * widest_ > 2 * widest_access || length * total_ > thread_bytes)) {
      length /= 2;
    }
    return length;
  }

  constexpr int unroll(int vector) const {
    const int fits = thread_bytes / (vector * std::max(total_, 1));
    return fits >= 4 ? 4 : (fits >= 2 ? 2 : 1);
  }

 private:
  /// The most that a thread holds of its inputs.
  static constexpr int thread_bytes = 128;

  int narrowest_ = widest_access;
  int widest_ = 1;
  int total_ = 0;
};

struct PrebuiltReducer {
  int outputs;
  int inputs;
  /// The last inputs, which `finish` takes too.
  int finish_scalars;
  bool takes_position;
  HostReducer host;
  /// Vectors lie along the reduced axes in the first and last, and the last serves every dtype.
  PrebuiltKernel along;
  PrebuiltKernel across;
  PrebuiltKernel general;
  GpuLauncher combine_partials;
  /// The fastest is first, and the last serves every dtype. There may be none.
  std::span<const PrebuiltKernel> lists;
};

void run_reducer(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                 const Axes& axes, const PrebuiltReducer& prebuilt, const void* reducer,
                 const Options& options);

Launch prepare_reducer(const Device& device, const Outputs& outputs, const Inputs& inputs,
                       const Axes& axes, const PrebuiltReducer& prebuilt,
                       std::shared_ptr<const void> reducer, const Options& options);

Plan plan_reducer(const Target& target, const Outputs& outputs, const Inputs& inputs,
                  const Axes& axes, const PrebuiltReducer& prebuilt, const Options& options);

}  // namespace weft::detail
