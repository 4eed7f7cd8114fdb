// The one place that knows all the backends' names.
#include "api/targets.hpp"

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/target.hpp"
#include "backends/host/compiler.hpp"
#include "backends/host/target.hpp"
#include "core/errors.hpp"

namespace weft {

Target Target::parse(std::string_view name) {
  if (name == "host" || name == detail::host::target().architecture) {
    return detail::host::target();
  }
  if (std::optional<Target> target = detail::cuda::parse_target(name)) {
    return *target;
  }
  detail::refuse("Target::parse",
                 R"("{:.100}" is not "host" or a GPU architecture from "sm_70" on)", name);
}

detail::Compiler detail::compiler_for(const Target& target) {
  if (Target::parse(target.architecture).vendor != target.vendor) {
    refuse("compile", "the target's architecture {} is not its vendor's", target.architecture);
  }
  return target.vendor == Vendor::cpu ? host::compile : cuda::compile;
}

}  // namespace weft
