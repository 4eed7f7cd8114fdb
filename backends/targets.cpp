// The one place that knows all the backends' names.
#include "backends/runtime.hpp"

#include "backends/cuda/backend.hpp"
#include "backends/hip/backend.hpp"
#include "backends/host/backend.hpp"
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
