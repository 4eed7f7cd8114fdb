// The one place that knows all the backends' names.
#include "backends/targets.hpp"

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/target.hpp"
#include "backends/hip/compiler.hpp"
#include "backends/hip/target.hpp"
#include "backends/host/compiler.hpp"
#include "backends/host/target.hpp"
#include "core/support/errors.hpp"

namespace weft {

Target Target::parse(std::string_view name) {
  if (name == "host" || name == detail::host::target().architecture) {
    return detail::host::target();
  }
  if (std::optional<Target> target = detail::cuda::parse_target(name)) {
    return *target;
  }
  if (std::optional<Target> target = detail::hip::parse_target(name)) {
    return *target;
  }
  detail::refuse("Target::parse",
                 R"("{:.100}" is not "host" or a GPU architecture from "sm_70" or "gfx900" on)",
                 name);
}

const detail::Compiler& detail::compiler_for(const Target& target) {
  switch (target.vendor) {
    case Vendor::amd:
      return hip::compiler;
    case Vendor::nvidia:
      return cuda::compiler;
    default:
      return host::compiler;
  }
}

}  // namespace weft
