#include "api/prepared_map.hpp"

#include "api/run_map.hpp"
#include "backends/gpu_runtime.hpp"
#include "core/environment.hpp"

namespace weft::detail {

// NOLINTBEGIN(modernize-pass-by-value): moving these would copy them too.
PreparedMap::PreparedMap(std::string_view name, const Device& device, const MapProblem& problem,
                         const MapPlan& plan, MapCode code)
    : Prepared(name, device), problem_(problem), plan_(plan), code_(code), launch_() {
  if (device.is_gpu() && !environment().sync && !environment().dump_plan) {
    const MapLaunches launches(problem_, plan_);
    is_written_ = launches.count() == 1;
    if (is_written_) {
      launches.write(0, launch_);
    }
  }
}
// NOLINTEND(modernize-pass-by-value)

void PreparedMap::run(const Stream& stream) const {
  if (is_written_) {
    void* parameters[] = {const_cast<std::byte*>(launch_.arguments.data()),
                          const_cast<void*>(code_.function)};
    GpuRuntime::of(device()).launch(device().index(), stream.native(),
                                    GpuRuntime::kernel_of(plan_, code_), launch_.grid, parameters);
  } else {
    run_map(name(), stream, problem_, plan_, code_);
  }
}

}  // namespace weft::detail
