#include "api/prepared_reduce.hpp"

#include "backends/gpu_runtime.hpp"
#include "core/environment.hpp"

namespace weft::detail {

// NOLINTBEGIN(modernize-pass-by-value): moving these would copy them too.
PreparedReduce::PreparedReduce(const MapCall& call, const Axes& axes, const Options& options,
                               const Reduction& first)
    : Prepared(call.name, *call.device),
      layout_(call.outputs, call.inputs),
      indexed_(call.indexed),
      axes_(axes),
      options_(options),
      first_(first),
      launch_() {
  first_.name = name();
  first_.check_pointers(device());
  if (device().is_gpu() && first_.problem.count != 0 && !environment().sync &&
      !environment().dump_plan) {
    const ReduceLaunches launches(first_.problem, first_.plan, 0);
    is_written_ = launches.count() == 1;
    if (is_written_) {
      launches.write(0, launch_);
    }
  }
}
// NOLINTEND(modernize-pass-by-value)

void PreparedReduce::start(const Stream& stream, const MapLaunch& launch) const {
  GpuRuntime::of(device()).start(device().index(), stream.native(), first_.code.first_pass, launch,
                                 first_.code.reducer);
}

void PreparedReduce::run(const Stream& stream) const {
  if (is_written_) {
    start(stream, launch_);
  } else {
    first_.run(stream);
  }
}

void PreparedReduce::run_on(const Stream* stream, const Outputs& outputs,
                            const Inputs& inputs) const {
  Payloads payloads;
  if (stream != nullptr && is_written_ &&
      layout_.rebind(first_.problem, device(), outputs, inputs, payloads)) {
    MapLaunch moved;
    copy_launch(launch_, sizeof(ReduceHeader), {payloads.begin(), payloads.end()}, moved);
    start(*stream, moved);
    return;
  }
  Reduction given({name(), outputs, inputs, indexed_, &device()}, axes_, options_);
  complete(given);
  if (stream != nullptr) {
    given.run(*stream);
  }
}

}  // namespace weft::detail
