#include "api/prepared_map.hpp"

#include "api/run_map.hpp"
#include "backends/gpu_runtime.hpp"

namespace weft::detail {

// NOLINTBEGIN(modernize-pass-by-value): moving these would copy them too.
PreparedMap::PreparedMap(const Call& call, const Problem& problem, const MapPlan& plan,
                         MapCode code)
    : Prepared(call.name, *call.device), problem_(problem), plan_(plan), code_(code) {
  if (WrittenLaunch::is_allowed_on(device())) {
    if (const MapLaunches launches(problem_, plan_); launches.count() == 1) {
      written_.emplace(call, launches, sizeof(MapHeader), GpuRuntime::kernel_of(plan_, code_),
                       code_.function);
    }
  }
}
// NOLINTEND(modernize-pass-by-value)

void PreparedMap::run(const Stream& stream) const {
  if (written_) {
    written_->start(stream);
  } else {
    run_map(name(), stream, problem_, plan_, code_);
  }
}

void PreparedMap::run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const {
  // A tile's plan also depends on how far apart its operands are.
  if (stream == nullptr || !written_ || plan_.tiles ||
      !written_->try_to_start(*stream, problem_, outputs, inputs)) {
    plan_and_run(stream, outputs, inputs);
  }
}

}  // namespace weft::detail
