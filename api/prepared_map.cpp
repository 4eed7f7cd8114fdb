#include "api/prepared_map.hpp"

#include "api/run_map.hpp"
#include "backends/gpu_runtime.hpp"
#include "core/environment.hpp"

namespace weft::detail {

// NOLINTBEGIN(modernize-pass-by-value): moving these would copy them too.
PreparedMap::PreparedMap(const MapCall& call, const MapProblem& problem, const MapPlan& plan,
                         MapCode code)
    : Prepared(call.name, *call.device),
      layout_(call.outputs, call.inputs),
      problem_(problem),
      plan_(plan),
      code_(code),
      launch_() {
  if (device().is_gpu() && !environment().sync && !environment().dump_plan) {
    const MapLaunches launches(problem_, plan_);
    is_written_ = launches.count() == 1;
    if (is_written_) {
      launches.write(0, launch_);
    }
  }
}
// NOLINTEND(modernize-pass-by-value)

void PreparedMap::start(const Stream& stream, const MapLaunch& launch) const {
  GpuRuntime::of(device()).start(device().index(), stream.native(),
                                 GpuRuntime::kernel_of(plan_, code_), launch, code_.function);
}

void PreparedMap::run(const Stream& stream) const {
  if (is_written_) {
    start(stream, launch_);
  } else {
    run_map(name(), stream, problem_, plan_, code_);
  }
}

void PreparedMap::run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const {
  Payloads payloads;
  // A tile's plan also depends on how far apart its operands are.
  if (stream != nullptr && is_written_ && !plan_.tiles &&
      layout_.rebind(problem_, device(), outputs, inputs, payloads)) {
    MapLaunch moved;
    copy_launch(launch_, sizeof(MapHeader), {payloads.begin(), payloads.end()}, moved);
    start(*stream, moved);
  } else {
    plan_and_run(stream, outputs, inputs);
  }
}

}  // namespace weft::detail
