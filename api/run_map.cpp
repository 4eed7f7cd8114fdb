#include "api/run_map.hpp"

#include <cstdio>

#include "core/support/environment.hpp"
#include "core/support/errors.hpp"
#include "kernels/map/explain.hpp"

namespace weft::detail {

void check_pointers(std::string_view call, const Device& device, const Problem& problem) {
  for (const ProblemOperand& operand : problem.operands) {
    for (const u64 address :
         {operand.address() + operand.range.lowest, operand.address() + operand.range.highest}) {
      if (operand.has_memory && problem.count != 0 &&
          !Runtime::of(device).can_reach(device.index(), address)) {
        refuse_unreachable(call, operand.label(), address, device);
      }
    }
  }
}

void refuse_unreachable(std::string_view call, std::string_view operand, u64 address,
                        const Device& device) {
  refuse(call, "{} has an element at {:#x}, which is not memory that {} can reach", operand,
         address, device.name());
}

void check_workspace_is_reached(std::string_view call, Workspace given, const Device& device) {
  if (!Runtime::of(device).can_reach(device.index(), reinterpret_cast<u64>(given.data))) {
    refuse(call, "the workspace is not memory that {} can reach", device.name());
  }
}

void wait_if_asked(const Stream& stream) {
  const Device& device = stream.device();
  if (environment().sync && !Runtime::of(device).is_capturing(device.index(), stream.native())) {
    stream.wait();
  }
}

void run_map(std::string_view call, const Stream& stream, const Problem& problem,
             const MapPlan& plan, MapCode code) {
  if (problem.count == 0) {
    return;
  }
  const Device& device = stream.device();
  const Environment& asked = environment();
  if (asked.dump_plan) {
    std::fputs(explain_map(call, problem, plan, device.target()).c_str(), stderr);
  }
  if (asked.sync) {
    check_pointers(call, device, problem);
  }
  Runtime::of(device).run_map(device.index(), stream.native(), problem, plan, code);
  wait_if_asked(stream);
}

}  // namespace weft::detail
