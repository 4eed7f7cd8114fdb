#include "api/written_launch.hpp"

#include "backends/gpu_runtime.hpp"
#include "core/support/environment.hpp"

namespace weft::detail {

bool WrittenLaunch::is_allowed_on(const Device& device) {
  return device.is_gpu() && !environment().sync && !environment().dump_plan;
}

bool WrittenLaunch::try_to_start(const Stream& stream, const Problem& problem,
                                 const Outputs& outputs, const Inputs& inputs) const {
  Payloads payloads;
  if (!layout_.rebind(problem, stream.device(), outputs, inputs, payloads)) {
    return false;
  }
  KernelLaunch moved;
  copy_launch(launch_, header_bytes_, {payloads.begin(), payloads.end()}, moved);
  start(stream, moved);
  return true;
}

void WrittenLaunch::start(const Stream& stream, const KernelLaunch& launch) const {
  const Device& device = stream.device();
  GpuRuntime::of(device).start(device.index(), stream.native(), kernel_, launch, function_);
}

}  // namespace weft::detail
