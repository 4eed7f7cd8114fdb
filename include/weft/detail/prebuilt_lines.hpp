// What the library is told of a reducer that was compiled with the user's program, for a scan or
// for segments.
#pragma once

#include "weft/detail/prebuilt_reducer.hpp"
#include "weft/device/lines/loops.hpp"

namespace weft::detail {

enum class LineKernel : u8 { scan, segments, sorted_segments, tally, top, sort };

struct PrebuiltLines {
  LineKernel kernel;
  int outputs;
  int inputs;
  bool takes_position;
  HostLines host;
  /// A scan's slots are its `unroll`. The last has vectors of one element, and serves every dtype.
  PrebuiltKernel along;
  PrebuiltKernel across;
  PrebuiltKernel general;
};

void run_reducer(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                 const Axes& axes, const PrebuiltLines& prebuilt, const void* reducer,
                 const Options& options);

Launch prepare_reducer(const Device& device, const Outputs& outputs, const Inputs& inputs,
                       const Axes& axes, const PrebuiltLines& prebuilt,
                       std::shared_ptr<const void> reducer, const Options& options);

Plan plan_reducer(const Target& target, const Outputs& outputs, const Inputs& inputs,
                  const Axes& axes, const PrebuiltLines& prebuilt, const Options& options);

}  // namespace weft::detail
